@test "reads what a job writes" {
  : >"$BATS_TEST_TMPDIR/state" & # @spawn reads what a job writes
  sleep 0.6
  [ -e "$BATS_TEST_TMPDIR/state" ]
  wait
}
