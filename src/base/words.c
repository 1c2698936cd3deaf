#include "base/words.h"

#include <string.h>

#include "base/buffer.h"

const char *words_quoted(const char *word, struct arena *arena) {
    if (*word && !strpbrk(word, " \t\n\"'\\$`&|;<>()*?[]{}#~!"))
        return word;
    struct buffer quoted = {0};
    for (; *word; word++) {
        if (*word == '\'')
            buffer_text(&quoted, "'\\''");
        else
            buffer_add(&quoted, word, 1);
    }
    const char *text = arena_format(arena, "'%s'", buffer_string(&quoted));
    vec_free(&quoted);
    return text;
}

bool words_split(const char *command, struct words *words, struct arena *arena) {
    char quote = 0; /* the one that is open */
    const char *at = command + strspn(command, " \t\n");
    while (*at) {
        char *word = arena_alloc(arena, strlen(at) + 1, 1);
        size_t length = 0;
        for (; *at && (quote || !strchr(" \t\n", *at)); at++) {
            if (*at == quote)
                quote = 0;
            else if (!quote && (*at == '"' || *at == '\''))
                quote = *at;
            else
                word[length++] = *at;
        }
        vec_push(words, word);
        at += strspn(at, " \t\n");
    }
    return !quote;
}
