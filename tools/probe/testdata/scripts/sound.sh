#!/usr/bin/env bash
# Waits for its writer, then wipes its directory and uses it again.
set -e
dir=$(mktemp -d)
trap 'rm -rf "$dir"' EXIT
sh "${0%/*}/late.sh" 0 "$dir/sub" &
wait
rm -rf "$dir"
mkdir "$dir"
sh "${0%/*}/late.sh" 0 "$dir" &
until [ -e "$dir/late" ]; do sleep 0.01; done
wait
find "$dir" -name late -delete
touch "$dir/again"
