# Completes commands and flags from memprof's own help. zsh can load it after `autoload -U bashcompinit && bashcompinit`.
_memprof() {
    local typed=${COMP_WORDS[COMP_CWORD]} words=
    case ${COMP_WORDS[COMP_CWORD - 1]} in
    -f | --format) words="snapshot pickle chrome sqlite csv folded" ;;
    --chart) words="timeline segments flame" ;;
    --by) words="site stack file range size category" ;;
    esac
    if ((COMP_CWORD == 1)); then
        words=$("$1" --help | sed -n 's/^  \([a-z]*\) .*/\1/p')
    elif [[ $typed == -* ]]; then
        words=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null | sed -n 's/^  .\{4\}\(--[a-z-]*\).*/\1/p')
    fi
    # shellcheck disable=SC2207 # no word has a space, and zsh lacks mapfile
    COMPREPLY=($(compgen -W "$words" -- "$typed"))
}
complete -o default -o bashdefault -F _memprof memprof
