# shellcheck shell=bash disable=SC2034 # its variables are read by other files
# What the scripts under ci/ share. Source it; it defines names and changes nothing else.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/afterclose

# The systems that the code has to compile for.
platforms=(linux/amd64 linux/arm64 darwin/arm64 windows/amd64)

say() { printf '%s: %s\n' "${0#"$root"/}" "$*" >&2; }
die() { say "$@" && exit 1; }
have() { command -v "$1" >/dev/null; }

# digest prints a short fingerprint of standard input.
digest() { cksum | cut -d ' ' -f 1; }

# modules prints the folder of each module in go.work, one a line.
modules() { GOWORK=$root/go.work go list -m -f '{{.Dir}}'; }

# sources [PATHSPEC...] prints the files that Git tracks or would add, relative
# to the root, each followed by a NUL.
sources() {
  local file
  git -C "$root" ls-files -z --cached --others --exclude-standard -- "$@" |
    while IFS= read -r -d '' file; do
      if [[ -f $root/$file ]]; then printf '%s\0' "$file"; fi
    done
}

# once DIR KEY COMMAND... runs COMMAND to create DIR, unless that was finished
# before with the same KEY. The key is recorded last, so an interrupted attempt
# is thrown away. DIR is built in place because a conda prefix cannot be moved.
#
# Bash ignores set -e inside a condition: never call this from one.
once() (
  set -e
  dir=$1 key=$2
  shift 2
  mkdir -p "$(dirname "$dir")"
  exec 9>"$dir.lock"
  if have flock; then flock 9; fi
  if [[ -d $dir && -f $dir.done && $(<"$dir.done") == "$key" ]]; then exit; fi

  say "setting up $dir"
  rm -f "$dir.done"
  if [[ -d $dir ]]; then
    find "$dir" -type d -exec chmod u+w {} + # Bazel and Go leave read-only folders
    rm -rf "$dir"
  fi
  "$@" >&2 9>&-
  printf '%s\n' "$key" >"$dir.done"
)

# conda_env DIR SPEC... makes DIR hold these conda-forge packages.
conda_env() { once "$1" "${*:2}" create_conda_env "$@"; }

# Not --quiet, which also hides the reason for a failure.
create_conda_env() {
  local log
  log=$(micromamba create --yes --prefix "$1" --override-channels --channel conda-forge "${@:2}" 2>&1) ||
    die "micromamba could not install ${*:2}:"$'\n'"$log"
}

# want PROGRAM PACKAGE... notes the Debian packages of a program that is not on PATH.
missing=()
want() { have "$1" || missing+=("${@:2}"); }

install_wanted() {
  if [[ ${#missing[@]} == 0 ]]; then return; fi
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  have apt-get || die "the tests need ${missing[*]}; install them with this system's package manager"
  if [[ $EUID != 0 ]]; then
    sudo -n true 2>/dev/null || die "the tests need more programs; run: sudo apt-get install ${missing[*]}"
    apt=(sudo -n "${apt[@]}")
  fi
  say "installing ${missing[*]}"
  "${apt[@]}" update >&2
  "${apt[@]}" install --yes --no-install-recommends "${missing[@]}" >&2 </dev/null
}

# use_wine DIR makes Wine keep its state in DIR, stay silent, and offer no downloads.
use_wine() {
  export WINEPREFIX=$1/prefix WINEDEBUG=-all WINEDLLOVERRIDES='mscoree=;mshtml=;winemenubuilder.exe='
}

# The prefix of the modules' paths.
repository=github.com/afterclose/afterclose

# use_pins [URL] makes the go command ignore go.work, and fetch this project's modules
# from URL. That is this checkout by default, since a pinned commit may not be published yet.
use_pins() {
  local private n=${GIT_CONFIG_COUNT:-0}
  private=$(go env GOPRIVATE)
  export GOWORK=off GOPRIVATE=$repository${private:+,$private} GIT_CONFIG_COUNT=$((n + 1)) \
    "GIT_CONFIG_KEY_$n=url.${1:-file://$root}.insteadOf" "GIT_CONFIG_VALUE_$n=https://$repository"
}

# use_release_flags makes the go command compile as for a release, which has no debugging
# information. The linters and the tests of installation thereby share one set of builds.
use_release_flags() {
  local flags
  flags=$(go env GOFLAGS)
  export GOFLAGS="$flags -trimpath -gcflags=all=-dwarf=false" CGO_ENABLED=0 GOGC=400
}

# use_gopath DIR keeps modules and installed programs in DIR, so that a version which is
# never published cannot stay in the user's cache. That cache still supplies the rest.
use_gopath() {
  local downloads proxy flags
  downloads=$(go env GOMODCACHE)/cache/download proxy=$(go env GOPROXY) flags=$(go env GOFLAGS)
  export GOPATH=$1 GOMODCACHE=$1/pkg/mod GOBIN='' GOPROXY=file://${downloads// /%20},$proxy \
    GOFLAGS="$flags -modcacherw"
  use_release_flags
}

# as_user DIR makes the go command act as for a new user, with its programs first on
# PATH. The project is HEAD as the branch main of DIR/origin, which has no tags.
as_user() {
  git init --quiet --bare --initial-branch=main "$1/origin"
  git -C "$1/origin" fetch --quiet --no-tags "$root" HEAD:main
  use_pins "file://$1/origin"
  use_gopath "$1/go"
  PATH=$GOPATH/bin:$PATH
}

# check NAME COMMAND... prints a line as go test -v does, and COMMAND's output if that
# fails. It sets failed=1 then. Never call it from a condition, where set -e is ignored.
failed=0
check() {
  local output status
  set +e
  output=$(set -e && "${@:2}" 2>&1 </dev/null)
  status=$?
  set -e
  if [[ $status == 0 ]]; then echo "--- PASS: $1"; else printf -- '--- FAIL: %s\n%s\n' "$1" "$output" && failed=1; fi
}

# exits STATUS COMMAND... runs a command that must exit with STATUS. Its output goes to
# the file "output" too, for says.
exits() {
  local status=0
  "${@:2}" >output 2>&1 || status=$?
  cat output
  [[ $status == "$1" ]] || die "${*:2}: status $status, want $1"
}

# says PATTERN [FILE]
says() { grep -q -e "$1" "${2:-output}" || die "no '$1' in ${2:-the output}"; }
