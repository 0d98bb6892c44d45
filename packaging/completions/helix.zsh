#compdef helix
# Helix's completion for zsh. The program works out the candidates from its own table of commands.
_helix() {
  local line
  local -a found
  for line in ${(f)"$(${~words[1]} __complete "${(@Q)words[2,CURRENT]}" 2>/dev/null)"}; do
    case $line in
      :files) _files; return ;;
      :folders) _files -/; return ;;
      *) found+=("${line/$'\t'/:}") ;;
    esac
  done
  _describe -V helix found
}
if [[ $funcstack[1] == _helix ]]; then _helix "$@"; else compdef _helix helix; fi
