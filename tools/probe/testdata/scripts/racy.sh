#!/usr/bin/env bash
# Usage: racy.sh DELAY. Leaves a writer running while it removes its directory.
dir=$(mktemp -d)
mkdir "$dir/sub"
sh "${0%/*}/late.sh" "$1" "$dir/sub" >/dev/null 2>&1 &
rm -rf "$dir"
