#include "base/words.h"

#include <string.h>

#include "base/buffer.h"

const char *words_quoted(const char *word, struct arena *arena) {
    if (*word && !strpbrk(word, " \t\n\"'\\$`&|;<>()*?[]{}#~!"))
        return word;
    struct buffer quoted = {0};
    for (; *word; word++)
        buffer_format(&quoted, *word == '\'' ? "'\\%c'" : "%c", *word);
    const char *text = arena_format(arena, "'%s'", buffer_string(&quoted));
    vec_free(&quoted);
    return text;
}

bool words_split(const char *command, struct words *words, struct arena *arena) {
    int quote = 0;
    for (const char *at = command + strspn(command, " \t\n"); *at; at += strspn(at, " \t\n")) {
        char *word = arena_alloc(arena, strlen(at) + 1, 1), *end = word;
        for (; *at && (quote || !strchr(" \t\n", *at)); at++) {
            if (*at == quote || (!quote && (*at == '"' || *at == '\'')))
                quote = quote ? 0 : (unsigned char)*at;
            else
                *end++ = *at;
        }
        vec_push(words, word);
    }
    return !quote;
}
