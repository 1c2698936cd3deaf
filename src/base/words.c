#include "base/words.h"

#include <string.h>

#include "base/buffer.h"
#include "base/text.h"

/* As $'a\033b', since a terminal would act on the character itself. */
static const char *quoted_with_escapes(const char *word, struct arena *arena) {
    struct buffer quoted = {0};
    for (; *word; word++) {
        unsigned char byte = (unsigned char)*word;
        if (byte < ' ' || byte > '~' || byte == '\'' || byte == '\\')
            buffer_format(&quoted, "\\%03o", byte);
        else
            buffer_add(&quoted, word, 1);
    }
    const char *text = arena_format(arena, "$'%s'", buffer_string(&quoted));
    vec_free(&quoted);
    return text;
}

const char *words_quoted(const char *word, struct arena *arena) {
    if (text_printable_size(word, strlen(word)) < strlen(word))
        return quoted_with_escapes(word, arena);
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

const char *words_joined(const struct words *words, struct arena *arena) {
    struct buffer joined = {0};
    vec_each (word, words)
        buffer_format(&joined, "%s%s", joined.count ? " " : "", words_quoted(*word, arena));
    const char *text = arena_format(arena, "%s", buffer_string(&joined));
    vec_free(&joined);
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
