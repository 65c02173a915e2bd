# shellcheck shell=bash
# Completion for probe. In ~/.bashrc: eval "$(probe --completion bash)"
_probe() {
  local offer start word
  COMPREPLY=()
  {
    read -r offer start
    while IFS=$'\t' read -r word _; do COMPREPLY+=("$word"); done
  } < <(probe __complete "${COMP_WORDS[@]:1:COMP_CWORD}")

  # With no words, bash falls back to files. Version 3 has no compopt.
  if [[ $offer == nothing ]]; then
    compopt +o default 2>/dev/null
  elif [[ $offer == command && $COMP_CWORD == $((start + 1)) ]]; then
    if [[ ${#COMPREPLY[@]} == 0 || -n $2 ]] && [[ $2 != */* ]]; then
      while IFS= read -r word; do COMPREPLY+=("$word"); done < <(compgen -c -- "$2")
    fi
  elif [[ $offer == command ]] && declare -F _command_offset >/dev/null; then
    _command_offset $((start + 1)) # from the bash-completion package
  fi
}
complete -o default -F _probe probe
