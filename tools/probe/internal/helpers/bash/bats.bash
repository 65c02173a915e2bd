# shellcheck shell=bash
# Follows the commands of a bats test. It only writes a log, which package helpers reads.

# __afterclose_log KIND [FIELDS] adds an event, as event.go describes it.
__afterclose_log() {
  printf '{"kind":"%s","id":%d,"pid":%d,"at":%d%s}\n' "$1" $((++__afterclose_id)) "$BASHPID" \
    "${EPOCHREALTIME/[.,]/}" "${2:+,$2}" 2>/dev/null >>"$__afterclose_folder/log" || :
}

# __afterclose_quote TEXT puts it in __afterclose_text, as a string of JSON.
__afterclose_quote() {
  __afterclose_text=${1//\\/\\\\}
  __afterclose_text=${__afterclose_text//\"/\\\"}
  __afterclose_text=\"${__afterclose_text//[[:cntrl:]]/ }\"
}

# __afterclose_locate puts the stack of the command that is about to run in __afterclose_frames.
__afterclose_locate() {
  local i file name
  __afterclose_frames=
  for ((i = 2; i < ${#FUNCNAME[@]}; i++)); do
    file=${BASH_SOURCE[i]} name=${FUNCNAME[i]}
    if [[ $file == "$BATS_ROOT"/lib*/bats-core/* ]]; then continue; fi
    # Bats runs a copy of the file, with the same lines.
    if [[ $file == "${BATS_TEST_SOURCE-}" ]]; then file=$BATS_TEST_FILENAME; fi
    if [[ $name == "${BATS_TEST_NAME-}" ]]; then name=@test; fi
    __afterclose_quote "$name"
    name=$__afterclose_text
    __afterclose_quote "$file"
    __afterclose_frames+="${__afterclose_frames:+,}{\"function\":$name,\"file\":$__afterclose_text,\"line\":${BASH_LINENO[i - 1]}}"
  done
}

# __afterclose_note KIND [FIELDS] adds an event of the command that was last located.
__afterclose_note() {
  __afterclose_log "$1" "\"frames\":[$__afterclose_frames]${2:+,$2}"
}

# __afterclose_files [FIELDS] logs the files that the shell has open.
__afterclose_files() {
  local path
  for path in "/proc/$BASHPID"/fd/*; do
    if [[ -e $path && ! -c $path ]] && path=$(readlink "$path") && [[ $path == /* ]]; then
      __afterclose_quote "$path"
      __afterclose_note open "\"path\":$__afterclose_text${1:+,$1}"
    fi
  done
}

# __afterclose_after logs what the last command has left: a job, or descriptors.
__afterclose_after() {
  if [[ ${!-} != "$__afterclose_job" ]]; then
    __afterclose_job=${!-}
    __afterclose_note spawn "\"child\":$__afterclose_job"
  fi
  if [[ $__afterclose_opens == now ]]; then
    __afterclose_opens=earlier
    __afterclose_files
  fi
}

# __afterclose_test logs the beginning and the end of the test. After a failure bats
# removes the trap, and a test with no end counts as failed.
__afterclose_test() {
  local name
  if [[ -z $__afterclose_state && -n ${BATS_TEST_DESCRIPTION-} ]]; then
    __afterclose_state=begun
    __afterclose_quote "$BATS_TEST_DESCRIPTION"
    name=$__afterclose_text
    __afterclose_quote "$BATS_TEST_FILENAME"
    __afterclose_log begin "\"text\":$name,\"path\":$__afterclose_text"
    __afterclose_quote "${BATS_TEST_TMPDIR-}"
    __afterclose_log keep "\"path\":$__afterclose_text"
  elif [[ $__afterclose_state == begun && ${FUNCNAME[2]} == bats_exit_trap ]]; then
    __afterclose_state=ended
    if [[ -n ${BATS_TEST_COMPLETED-} && -n ${BATS_TEARDOWN_COMPLETED-} ]]; then __afterclose_log end; fi
  fi
}

# __afterclose_step runs before each command.
__afterclose_step() {
  if [[ $BASHPID == "$$" ]]; then
    __afterclose_test
  elif [[ $BASHPID != "$__afterclose_shell" ]]; then
    __afterclose_locate
    __afterclose_note start "\"language\":\"bats\",\"parent\":$__afterclose_shell"
    __afterclose_shell=$BASHPID __afterclose_job=${!-} __afterclose_opens='' __afterclose_killed=''
  fi
  __afterclose_after
  if [[ ${BASH_SOURCE[1]} == "$BATS_ROOT"/lib*/bats-core/* || ${BASH_SOURCE[1]} == "${BASH_SOURCE[0]}" ]]; then
    # What "run" starts belongs to the line that called it.
    if [[ " ${FUNCNAME[*]} " != *" run "* ]]; then __afterclose_frames=; fi
    return 0
  fi
  __afterclose_locate
  case $BASH_COMMAND in
  'kill -0 '*) __afterclose_waits ;;
  'kill '* | 'pkill '*) __afterclose_killed=1 && __afterclose_note kill ;;
  'exec '*[\<\>]*) __afterclose_opens=now ;;
  '['*) if __afterclose_polls; then __afterclose_waits; fi ;;
  'rm '* | true | : | 'echo '* | 'teardown'* | 'cd '*) ;;
  *) __afterclose_waits ;;
  esac
  # Only a run that traps calls learns of the processes that the shell waits for.
  if [[ -n $__afterclose_trapped ]]; then
    if [[ " ${FUNCNAME[*]} " == *" teardown"* ]]; then __afterclose_note run '"hook":true'; else __afterclose_note run; fi
    if [[ -n $__afterclose_opens && $BASH_COMMAND == 'rm '* ]]; then __afterclose_files '"held":true'; fi
  fi
}

# __afterclose_polls succeeds if something was killed, and the command is on the line that begins a loop.
__afterclose_polls() {
  local line=()
  [[ -n $__afterclose_killed ]] &&
    mapfile -s $((BASH_LINENO[1] - 1)) -n 1 line 2>/dev/null <"${BASH_SOURCE[2]}" &&
    [[ ${line[0]-} == *'while '* || ${line[0]-} == *'until '* ]]
}

# __afterclose_waits takes a command that may be a wait for what was killed, of which a shell has many forms.
__afterclose_waits() {
  if [[ -n $__afterclose_killed ]]; then
    __afterclose_killed=
    __afterclose_log waited
  fi
}

__afterclose_folder=$AFTERCLOSE_HELPERS __afterclose_id=0 __afterclose_shell=$$ __afterclose_trapped=
__afterclose_state='' __afterclose_frames='' __afterclose_job='' __afterclose_opens='' __afterclose_killed=''
if [[ -e $__afterclose_folder/trapped ]]; then __afterclose_trapped=1; fi
__afterclose_quote "$0"
__afterclose_log start "\"language\":\"bats\",\"parent\":$PPID,\"program\":\"bash\",\"script\":$__afterclose_text"
# Bats sets a DEBUG trap, for its own stack traces. The helper's step goes in front of that.
# shellcheck disable=SC2064,SC2329 # it passes on what bats gives it
trap() {
  if [[ ${2-} == DEBUG && $1 == *bats_debug_trap* ]]; then
    unset -f trap
    __afterclose_job=${!-} # the watchdog of bats, if it has one
    set -- "__afterclose_step; $1" DEBUG
  fi
  builtin trap "$@"
}
