setup() {
  dir=$BATS_TEST_TMPDIR/below
  mkdir "$dir"
}

teardown() { rm -r "$dir"; }

@test "waits" {
  sh "$BATS_TEST_DIRNAME/late.sh" "$dir" 3>&- &
  wait $!
}

@test "kills and waits" {
  bash -c 'touch "$0/up"; exec sleep 600' "$dir" 3>&- &
  until [[ -e $dir/up ]]; do sleep 0.01; done
  kill $!
  wait $! || true
}

@test "kills and polls" {
  bash -c 'touch "$0/up"; exec sleep 600' "$dir" 3>&- &
  until [[ -e $dir/up ]]; do sleep 0.01; done
  kill $!
  while [[ -d /proc/$! ]]; do :; done
}

@test "closes its descriptor" {
  exec 7>"$dir/log"
  exec 7>&-
}

@test "skips" {
  skip
}

@test "has its own BASH_ENV" {
  [[ $(bash -c 'echo "$OWN"') == yes && $BASH_ENV != *afterclose* ]]
}
