#include "bench/model.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/embed.h"
#include "base/file.h"
#include "base/text.h"
#include "base/words.h"
#include "launch/child.h"

EMBED(model_script, "src/bench/builtin_model.py");

static void prepare_nothing(const void *context) {
    (void)context;
}

static bool has_pytorch(const char *python) {
    const char *const words[] = {python, "-c", "import importlib.util as u, sys; sys.exit(not u.find_spec('torch'))",
                                 NULL};
    struct child_result child = child_run(words, prepare_nothing, NULL);
    return !child.exec_errno && child.status == 0;
}

/* The last place is that of a virtual environment which memprof was installed in, and which is not active. */
static const char *find_python(struct arena *arena) {
    char own[PATH_MAX];
    if (!realpath("/proc/self/exe", own))
        own[0] = '\0';
    const char *const places[] = {"python3", "python",
                                  arena_format(arena, "%.*spython3", (int)(text_base_name(own) - own), own)};
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (has_pytorch(places[i]))
            return places[i];
    return NULL;
}

bool model_runner_open(struct model_runner *runner, const char *python, const char *folder, struct arena *arena,
                       struct error *error) {
    if (python && !has_pytorch(python))
        return fail(error, "%s is not a Python that has PyTorch, which a benchmark with no command needs", python);
    runner->python = python ? python : find_python(arena);
    if (!runner->python)
        return fail(error, "a benchmark with no command needs PyTorch, and neither python3 nor python has it; name one "
                           "that does with --python");
    /* A folder that began with a dash would be taken for one of Python's options. */
    runner->script = arena_format(arena, "%s%s/builtin_model.py", folder[0] == '-' ? "./" : "", folder);
    if (!file_save(runner->script, model_script, strlen(model_script), error))
        return false;
    runner->note = tmpfile();
    if (!runner->note)
        return fail(error, "cannot make a temporary file: %s", strerror(errno));
    return true;
}

void model_runner_close(struct model_runner *runner) {
    if (runner->note)
        fclose(runner->note);
}

static void add_option(struct words *words, const char *name, const char *value, struct arena *arena) {
    if (value)
        vec_push(words, arena_format(arena, "--%s=%s", name, value));
}

const char *const *model_command(const struct model_runner *runner, const struct benchmark *benchmark,
                                 struct arena *arena) {
    const struct model *model = &benchmark->model;
    const uint64_t numbers[] = {benchmark->m, benchmark->k, benchmark->n, benchmark->warmup, benchmark->repeats};
    struct words words = {0};
    vec_push(&words, runner->python);
    vec_push(&words, runner->script);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        vec_push(&words, arena_format(arena, "%llu", (unsigned long long)numbers[i]));
    add_option(&words, "model", model->type, arena);
    add_option(&words, "dtype", model->dtype, arena);
    add_option(&words, "device", model->device, arena);
    add_option(&words, "compile", model->compile_mode, arena);
    add_option(&words, "recipe", model->recipe, arena);
    add_option(&words, "range", benchmark->range, arena);
    add_option(&words, "note", arena_format(arena, "/proc/self/fd/%d", fileno(runner->note)), arena);
    vec_push(&words, NULL);
    const char *const *command = arena_copy(arena, words.items, words.count * sizeof *words.items);
    vec_free(&words);
    return command;
}

const char *model_take_note(const struct model_runner *runner, struct arena *arena) {
    char text[400];
    ssize_t size = pread(fileno(runner->note), text, sizeof text, 0);
    if (size <= 0 || ftruncate(fileno(runner->note), 0) != 0)
        return NULL;
    return arena_format(arena, "%.*s", (int)text_printable_size(text, (size_t)size), text);
}
