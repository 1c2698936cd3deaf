#include "report/fit_command.h"

#include "base/buffer.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/words.h"

/* The small runs are at this part of the batch that failed, and at twice that. */
enum { SMALLEST_PARTS = 8 };

/* The recording has the command's words with spaces between them, and no quotes. */
static struct words split_at_spaces(const char *command, struct arena *arena) {
    struct words words = {0};
    for (char *rest = arena_format(arena, "%s", command); rest;) {
        const char *word = strsep(&rest, " ");
        if (*word)
            vec_push(&words, word);
    }
    return words;
}

static const char *value_in(const char *word) {
    return strchr(word, '=') ? strrchr(word, '=') + 1 : word;
}

static bool is_named_batch(const struct words *words, size_t index) {
    const char *name = strchr(words->items[index], '=') ? words->items[index] : words->items[index - 1];
    name += strspn(name, "-");
    return (strcasestr(name, "batch") && !strstr(name, "eval") && !strstr(name, "accumulate")) ||
           text_starts_any(name, TEXTS("bs=", "b=")) || text_is_any(name, TEXTS("bs", "b"));
}

/* The word whose name says so, or else the only one with that value. 0 if there is none. */
static size_t find_batch_word(const struct words *words, uint64_t *size) {
    size_t found = 0, matches = 0;
    for (size_t i = 1; i < words->count; i++) {
        const char *value = value_in(words->items[i]);
        uint64_t number = value[strspn(value, "0123456789")] ? 0 : strtoull(value, NULL, 10);
        if (number && is_named_batch(words, i)) {
            *size = number;
            return i;
        }
        if (number && number == *size) {
            found = i;
            matches++;
        }
    }
    return matches == 1 ? found : 0;
}

void fit_command_suggest(struct way_out *way_out, const struct subject *subject, uint64_t batch_size) {
    struct arena *arena = subject->arena;
    struct words words = split_at_spaces(profile_text(subject->profile, subject->profile->command), arena);
    /* A program that was given no arguments has no size that could be varied. */
    if (words.count == 1) {
        vec_free(&words);
        return;
    }
    size_t batch_word = find_batch_word(&words, &batch_size);
    const char *what = subject_has_training_frames(subject) && batch_size != 1 ? "batch" : "size";
    if (batch_size == 1)
        batch_word = 0;
    way_out->fit_purpose = arena_format(arena, "find the largest %s that fits%s", what,
                                        batch_word ? "" : "; fill in your program's option for it");
    /* A size of 1 often takes another path, so it is tried only where 4 may not fit. */
    unsigned long long smallest = batch_size && batch_size <= 4 ? 1 : GREATER(batch_size / SMALLEST_PARTS, 2);
    struct buffer text = {0};
    buffer_format(&text, "memprof fit --try %llu,%llu --%s", smallest, 2 * smallest, words.count ? "" : " PROGRAM");
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.items[i];
        if (i && i == batch_word) {
            const char *name = arena_copy(arena, word, (size_t)(value_in(word) - word));
            buffer_format(&text, " %s{}", *name ? words_quoted(name, arena) : "");
        } else {
            buffer_format(&text, " %s", words_quoted(word, arena));
        }
    }
    way_out->fit_command = arena_format(arena, "%s%s", buffer_string(&text), batch_word ? "" : " [OPTION] {}");
    vec_free(&text);
    vec_free(&words);
}
