# A comment of the form "@WORD TEST" marks a line that the finding of that test must name.

setup() {
  dir=$BATS_TEST_TMPDIR/below
  mkdir "$dir"
}

teardown() {
  if [[ -n ${daemon-} ]]; then kill "$daemon"; fi # @kill kills
  rm -r "${other-$dir}"
}

@test "leaves a script" {
  sh "$BATS_TEST_DIRNAME/late.sh" "$dir" 2>&- 3>&- & # @spawn leaves a script
}

@test "leaves a subshell" {
  (sleep 0.3 && echo >"$dir/late") 2>&- 3>&- & # @spawn leaves a subshell
}

@test "runs a \"starter\" (of a job)" {
  run sh -c '(sleep 0.3; mkdir "$0/late") >&- 2>&- 3>&- &' "$dir" # @spawn runs a "starter" (of a job)
}

@test "removes another" {
  other=$(mktemp -d)
  sh "$BATS_TEST_DIRNAME/late.sh" "$dir" 2>&- 3>&- & # @spawn removes another
}

@test "kills" {
  mkfifo "$BATS_TEST_TMPDIR/ready"
  bash -c 'for n in 1 2; do : >"$0/$n"; done; echo >"$1"; read -r <"$1"' "$dir" "$BATS_TEST_TMPDIR/ready" 3>&- & # @spawn kills
  daemon=$!
  read -r <"$BATS_TEST_TMPDIR/ready"
}

@test "leaves a FIFO" {
  mkfifo "$dir/fifo"
  exec 7<>"$dir/fifo" # @open leaves a FIFO
  exec 8</dev/null
}

@test "leaves a child" {
  tail -f /dev/null >/dev/null 2>&1 3>&- 4>&- & # @spawn leaves a child
}
