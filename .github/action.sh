#!/usr/bin/env bash
# The work of action.yml. It has to suit macOS's bash 3.2, and Git's Bash on Windows.
set -euo pipefail

# This is the probe's own status for a wrong flag.
refuse() {
  echo "::error title=afterclose::$1"
  exit 125
}

# add_words INPUT TEXT appends the words of TEXT to args. xargs knows quotes, and expands nothing.
add_words() {
  local word
  if [[ $2 != *[![:space:]]* ]]; then return; fi # GNU's xargs would make one empty word of it
  printf '%s\n' "$2" | xargs printf '%s\0' >"$work/words" || refuse "the input $1 has a quote that is not closed"
  while IFS= read -r -d '' word; do
    args+=("$word")
  done <"$work/words"
}

command -v go >/dev/null || refuse "go is not on PATH; put actions/setup-go before this step"

# It is outside the checkout, which tests may look at, and new for each use in a job.
work=$(mktemp -d "$RUNNER_TEMP/afterclose.XXXXXX")
reports=$work/reports
sarif=$work/afterclose.sarif

mode=${AFTERCLOSE_ACTION_MODE:-probe}
fail_on=${AFTERCLOSE_ACTION_FAIL_ON:-error}

# No refusal repeats the value, in which a new line could begin a workflow command.
case $fail_on in
error | warning | never) ;;
*) refuse "the input fail-on must be error, warning or never" ;;
esac
case $mode in
probe) args=(--fail-on "$fail_on") ;;
shake) args=(shake) ;;
*) refuse "the input mode must be probe or shake" ;;
esac
case ${AFTERCLOSE_ACTION_LEAKS:-false} in
true) args+=(--leaks) ;;
false) ;;
*) refuse "the input leaks must be true or false" ;;
esac
if [[ -n $AFTERCLOSE_ACTION_BASELINE ]]; then
  args+=(--baseline "$AFTERCLOSE_ACTION_BASELINE")
fi
add_words flags "$AFTERCLOSE_ACTION_FLAGS"
args+=(--json "$reports/" --)
add_words command "$AFTERCLOSE_ACTION_COMMAND"

cd "$GITHUB_WORKSPACE"
cd -- "${AFTERCLOSE_ACTION_DIRECTORY:-.}" || refuse "the input working-directory names no folder"

# The job's settings are for its own code: it may vendor, cross-compile, or hold to an older Go.
GOFLAGS=-buildvcs=false GOWORK='' GOOS='' GOARCH='' GOTOOLCHAIN=auto CGO_ENABLED=0 \
  go build -C "$GITHUB_ACTION_PATH/tools" -o "$work/" ./probe

status=0
"$work/probe" "${args[@]}" || status=$?

# After a wrong flag or a command that is not found, the probe has said why and saved nothing.
if [[ ! -d $reports ]]; then exit "$status"; fi
echo "reports=$reports" >>"$GITHUB_OUTPUT"

# probe shake has no --fail-on. All that it finds is an error, and gives this status.
if [[ $mode == shake && $fail_on == never && $status == 1 ]]; then status=0; fi

# With --shard, the other shards are in other jobs.
report() {
  "$work/probe" report --partial "$@" "$reports" || status=$((status == 0 ? $? : status))
}
report --format github
report --format markdown >>"$GITHUB_STEP_SUMMARY"
report --format sarif --output "$sarif"
if [[ -s $sarif ]]; then
  echo "sarif=$sarif" >>"$GITHUB_OUTPUT"
fi
exit "$status"
