# Completion for probe. In ~/.zshrc, after compinit: eval "$(probe --completion zsh)"
_probe() {
  local -a answer offers
  answer=("${(@f)$(probe __complete "${(@Q)words[2,CURRENT]}")}")
  offers=(${${answer[2,-1]%$'\t'}/$'\t'/:})
  _describe probe offers
  case $answer[1] in
  files)
    compset -P '-*='
    _files
    ;;
  command*)
    local -i skip=$((${answer[1]#* } + 1))
    shift $skip words
    ((CURRENT -= skip))
    _normal
    ;;
  esac
}
compdef _probe probe
