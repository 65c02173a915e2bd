# shellcheck shell=bash disable=SC2034 # the tests read it
OWN=yes
