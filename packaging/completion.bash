# Every word comes from memprof's own table of commands. zsh can load this after `autoload -U bashcompinit && bashcompinit`.
_memprof() {
    local typed=${COMP_WORDS[COMP_CWORD]} words
    if ((COMP_CWORD == 1)); then
        words=$("$1" --complete)
    elif [[ $typed == -* ]]; then
        words=$("$1" --complete "${COMP_WORDS[1]}")
    else
        words=$("$1" --complete "${COMP_WORDS[1]}" "${COMP_WORDS[COMP_CWORD - 1]}")
    fi
    # shellcheck disable=SC2207 # no word has a space, and zsh lacks mapfile
    COMPREPLY=($(compgen -W "$words" -- "$typed"))
}
complete -o default -o bashdefault -F _memprof memprof
