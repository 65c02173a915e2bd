#!/usr/bin/env bats

setup() { dir=$(mktemp -d); }
teardown() { rm -rf "$dir"; }

@test "hasty" {
  sh "$BATS_TEST_DIRNAME/late.sh" 0 "$dir" >/dev/null 2>&1 3>&- &
}

@test "racy" {
  sh "$BATS_TEST_DIRNAME/late.sh" 0.1 "$dir" >/dev/null 2>&1 3>&- &
}

@test "sound" {
  sh "$BATS_TEST_DIRNAME/late.sh" 0 "$dir"
}
