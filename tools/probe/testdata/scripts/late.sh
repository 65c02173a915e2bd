#!/bin/sh
# Usage: late.sh DELAY DIR. Writes into DIR after a while, making it if need be.
sleep "$1"
mkdir -p "$2"
echo >"$2/late"
