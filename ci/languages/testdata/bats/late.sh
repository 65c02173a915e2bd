#!/bin/sh
sleep 0.3
date >"$1/late"
