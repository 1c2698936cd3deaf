#include "share/upload.h"

#include <ctype.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/text.h"
#include "base/words.h"
#include "share/link.h"

enum { LEAST_SECRET = 4, MOST_OUTPUT = 1 << 20 };

static size_t token_size(const char *text) {
    size_t size = 0;
    while (isalnum((unsigned char)text[size]))
        size++;
    return size;
}

/* Hides every address, and every run of letters and digits that is also in the command's arguments. */
static const char *without_secrets(const char *line, const char *arguments, struct arena *arena) {
    const char *safe = "";
    while (*line) {
        size_t word = strcspn(line, " ");
        size_t token = token_size(line);
        if (memmem(line, word, "://", 3)) {
            safe = arena_format(arena, "%s...", safe);
            line += word;
        } else if (token >= LEAST_SECRET && memmem(arguments, strlen(arguments), line, token)) {
            safe = arena_format(arena, "%s...", safe);
            line += token;
        } else if (token) {
            safe = arena_format(arena, "%s%.*s", safe, (int)token, line);
            line += token;
        } else {
            safe = arena_format(arena, "%s%c", safe, isprint((unsigned char)*line) ? *line : '?');
            line++;
        }
    }
    return safe;
}

static const char *last_line(int descriptor, struct arena *arena) {
    struct buffer output = {0};
    char bytes[4096];
    while (true) {
        ssize_t got = read(descriptor, bytes, sizeof bytes);
        if (got <= 0)
            break;
        if (output.count > MOST_OUTPUT)
            output.count = 0;
        buffer_add(&output, bytes, (size_t)got);
    }
    while (output.count && isspace((unsigned char)*vec_last(&output)))
        output.count--;
    const char *text = buffer_string(&output), *newline = strrchr(text, '\n');
    text = arena_format(arena, "%.400s", newline ? newline + 1 : text);
    vec_free(&output);
    return text;
}

static bool run_words(const struct words *words, const char *command, struct arena *arena, struct error *error) {
    int ends[2], status = 0;
    pid_t pid;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return fail(error, "cannot make a pipe");
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    int failure = posix_spawnp(&pid, words->items[0], &actions, NULL, (char *const *)words->items, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    const char *line = last_line(ends[0], arena);
    close(ends[0]);
    if (failure && strchr(words->items[0], '='))
        return fail(error, "the upload command runs with no shell, so set variables before memprof, or with `env`");
    if (failure)
        return fail(error, "cannot run %s: %s", words->items[0], strerror(failure));
    const char *arguments =
        link_fill(link_fill(command + strcspn(command, " "), "{file}", "", arena), "{name}", "", arena);
    if (waitpid(pid, &status, 0) == pid && status == 0)
        return true;
    return fail(error, "the upload failed: %s %s %d%s%s", words->items[0],
                WIFSIGNALED(status) ? "got signal" : "exited with",
                WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status), *line ? ": " : "",
                without_secrets(line, arguments, arena));
}

bool upload_run(const char *command, const char *file, const char *name, struct arena *arena, struct error *error) {
    struct words words = {0};
    if (!words_split(command, &words, arena)) {
        vec_free(&words);
        return fail(error, "the upload command has a quote that is not closed");
    }
    /* Without -f, curl exits with 0 when the server refuses. */
    if (words.count && text_is(text_base_name(words.items[0]), "curl"))
        vec_push(&words, "-fsS");
    vec_each (word, &words)
        *word = link_fill(link_fill(*word, "{name}", name, arena), "{file}", file, arena);
    vec_push(&words, NULL);
    bool done = run_words(&words, command, arena, error);
    vec_free(&words);
    return done;
}
