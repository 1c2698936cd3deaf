# Every word comes from memprof's own table of commands. zsh can load this after `autoload -U bashcompinit && bashcompinit`.
_memprof() {
    local typed=${COMP_WORDS[COMP_CWORD]} command=${1/#\~/$HOME} words
    if ((COMP_CWORD == 1)); then
        words=$("$command" --complete)
    elif [[ $typed == -* ]]; then
        words=$("$command" --complete "${COMP_WORDS[1]}")
    else
        words=$("$command" --complete "${COMP_WORDS[1]}" "${COMP_WORDS[COMP_CWORD - 1]}")
    fi
    # shellcheck disable=SC2207 # no word has a space, and zsh lacks mapfile
    COMPREPLY=($(compgen -W "$words" -- "$typed"))
}
complete -o default -o bashdefault -F _memprof memprof
