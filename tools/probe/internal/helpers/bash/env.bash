# shellcheck shell=bash
# The helper for bats. The probe names this file in BASH_ENV, so each script reads it first.
# Standard error is silenced around it, so that "bash -x" shows none of it.
{
  # EPOCHREALTIME came with bash 5.
  if [[ -d ${AFTERCLOSE_HELPERS-} && -z ${AFTERCLOSE_HELPERS_NESTED-} && -n ${EPOCHREALTIME-} ]]; then
    case $0 in
    */bats-core/bats)
      if [[ -e $AFTERCLOSE_HELPERS/filter ]]; then set -- --filter "$(<"$AFTERCLOSE_HELPERS/filter")" "$@"; fi
      ;;
    */bats-exec-file)
      # shellcheck source=/dev/null
      source "${BASH_SOURCE[0]%/*}/bats.bash"
      ;;
    */bats-exec-test)
      # shellcheck source=/dev/null
      source "${BASH_SOURCE[0]%/*}/bats.bash"
      # The test and its children get the user's own value back.
      export AFTERCLOSE_HELPERS_NESTED=1 BASH_ENV=${AFTERCLOSE_BASH_ENV-}
      if [[ -z $BASH_ENV ]]; then unset BASH_ENV; fi
      ;;
    esac
  fi
  # shellcheck source=/dev/null
  if [[ -r ${AFTERCLOSE_BASH_ENV-} ]]; then source "$AFTERCLOSE_BASH_ENV" 2>&9; fi
} 9>&2 2>/dev/null
