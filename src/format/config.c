#include "format/config.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/kinds.h"
#include "base/text.h"
#include "base/units.h"

#define MOST_BYTES (64 * KIB)
#define MOST_NS (UINT64_C(1) << 62)
/* Kineto's own allowance, for the time that a request takes to reach every host. */
#define MOST_LATE_NS (10 * NS_PER_S)

struct reader {
    struct config *config;
    uint64_t start_unix_ns;
    bool names_operators;
    struct error *error;
};

struct key {
    const char *name, *older_name;
    bool (*read)(struct reader *reader, const struct key *key, char *value);
    uint64_t unit; /* of a switch, its bit */
    size_t offset; /* of a number, in the request */
};

static char *trimmed(char *text) {
    text += strspn(text, " \t");
    size_t size = strlen(text);
    while (size && strchr(" \t", text[size - 1]))
        size--;
    bool is_quoted = size > 1 && strchr("\"'", *text) && text[size - 1] == *text;
    text[size - is_quoted] = '\0';
    return text + is_quoted;
}

static bool read_switch(struct reader *reader, const struct key *key, char *value) {
    static const char *const words[] = {"n", "y", "no", "yes", "f", "t", "false", "true", "0", "1"};
    uint64_t *switches = &reader->config->request.switches;
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcasecmp(value, words[i]) == 0) {
            *switches = i % 2 ? *switches | key->unit : *switches & ~key->unit;
            return true;
        }
    }
    return fail(reader->error, "takes true or false");
}

static bool read_number(struct reader *reader, const char *value, uint64_t unit, uint64_t *number) {
    if (!units_parse_count(value, number))
        return fail(reader->error, "takes a whole number");
    return (!__builtin_mul_overflow(*number, unit, number) && *number < MOST_NS) ||
           fail(reader->error, "takes a smaller number");
}

static bool read_duration(struct reader *reader, const struct key *key, char *value) {
    uint64_t *duration_ns = &reader->config->request.duration_ns;
    return read_number(reader, value, key->unit, duration_ns) &&
           (*duration_ns || fail(reader->error, "takes a number above 0"));
}

static bool read_warmup(struct reader *reader, const struct key *key, char *value) {
    return read_number(reader, value, key->unit, &reader->config->request.warmup_ns);
}

static bool read_start_time(struct reader *reader, const struct key *key, char *value) {
    return read_number(reader, value, key->unit, &reader->start_unix_ns) &&
           (!reader->start_unix_ns || reader->start_unix_ns + MOST_LATE_NS >= clock_read_ns(CLOCK_REALTIME) ||
            fail(reader->error, "takes milliseconds of Unix time that are not in the past"));
}

/* Kineto's defaults, -1 for the start and 0 for the others, ask for no window of steps. */
static bool read_steps(struct reader *reader, const struct key *key, char *value) {
    struct trace_request *request = &reader->config->request;
    uint64_t *number = (uint64_t *)((char *)request + key->offset);
    if (number == &request->first_step && text_is(value, "-1"))
        return true;
    if (!read_number(reader, value, 1, number))
        return false;
    request->switches |= *number || number == &request->first_step ? TRACE_STEPS : 0;
    return true;
}

static bool read_log_file(struct reader *reader, const struct key *key, char *value) {
    (void)key;
    char folder[PATH_MAX] = "";
    bool is_relative = *value != '/' && getcwd(folder, sizeof folder);
    return (*value &&
            snprintf(reader->config->log_file, PATH_MAX, "%s%s%s", folder, is_relative ? "/" : "", value) < PATH_MAX) ||
           fail(reader->error, "takes the name of a file");
}

/* SPAN_KINDS if there is none. */
static unsigned kind_named(const char *name) {
    unsigned kind = 0;
    while (kind < SPAN_KINDS && !text_is(name, span_category(kind)))
        kind++;
    return text_is(name, "cuda_driver") ? SPAN_CALL : text_is(name, "cpu_instant_event") ? SPAN_MARK : kind;
}

static bool read_types(struct reader *reader, const struct key *key, char *value) {
    /* Kineto has these too, and memprof nothing to put under them. */
    static const char *const others[] = {
        "external_", "overhead", "cuda_sync", "cuda_event", "cuda_profiler_range", "collective_", "hardware_",
        "mtia_",     "glow_",    "hpu_",      "xpu_",       "privateuse1_",        NULL};
    (void)key;
    uint64_t kinds = 0;
    for (char *name; (name = strsep(&value, ","));) {
        name = trimmed(name);
        for (char *letter = name; *letter; letter++)
            *letter = (char)(*letter >= 'A' && *letter <= 'Z' ? *letter - 'A' + 'a' : *letter);
        unsigned kind = kind_named(name);
        if (kind == SPAN_KINDS && *name && !text_starts_any(name, others))
            return fail(reader->error, "takes types such as kernel,gpu_memcpy,cuda_runtime,cpu_op,user_annotation");
        kinds |= *name ? UINT64_C(1) << kind : 0;
    }
    reader->names_operators = kinds >> SPAN_OPERATOR & 1;
    reader->config->request.span_kinds = kinds ? kinds : UINT64_MAX;
    return true;
}

static const struct key keys[] = {
    {"PROFILE_PROFILE_MEMORY", NULL, read_switch, TRACE_MEMORY},
    {"PROFILE_WITH_STACK", "PYTHON_STACK_TRACE", read_switch, TRACE_STACKS},
    {"PROFILE_REPORT_INPUT_SHAPES", "CLIENT_INTERFACE_ENABLE_OP_INPUTS_COLLECTION", read_switch, TRACE_SHAPES},
    {"PROFILE_WITH_FLOPS", NULL, read_switch, TRACE_FLOPS},
    {"PROFILE_WITH_MODULES", NULL, read_switch, TRACE_MODULES},
    {"ACTIVITIES_LOG_FILE", NULL, read_log_file},
    {"ACTIVITY_TYPES", NULL, read_types},
    {"ACTIVITIES_WARMUP_PERIOD_SECS", NULL, read_warmup, NS_PER_S},
    {"ACTIVITIES_DURATION_SECS", NULL, read_duration, NS_PER_S},
    {"ACTIVITIES_DURATION_MSECS", NULL, read_duration, NS_PER_MS},
    {"PROFILE_START_TIME", NULL, read_start_time, NS_PER_MS},
    {"ACTIVITIES_WARMUP_ITERATIONS", NULL, read_steps, 1, offsetof(struct trace_request, warmup_steps)},
    {"ACTIVITIES_ITERATIONS", NULL, read_steps, 1, offsetof(struct trace_request, steps)},
    {"PROFILE_START_ITERATION", NULL, read_steps, 1, offsetof(struct trace_request, first_step)},
};

static bool read_line(struct reader *reader, char *line, const char *place, config_remark *remark) {
    line[strcspn(line, "#")] = '\0';
    char *value = line, *name = trimmed(strsep(&value, "="));
    if (!*name && !value)
        return true;
    if (!value || !*name || text_printable_size(name, strlen(name)) < strlen(name))
        return fail(reader->error, "%s: this line is not KEY=VALUE", place);
    value = trimmed(value);
    char shown[80];
    snprintf(shown, sizeof shown, "%.*s", (int)text_printable_size(value, strnlen(value, sizeof shown - 1)), value);
    for (const struct key *key = keys; key < keys + COUNT_OF(keys); key++) {
        bool is_older = key->older_name && strcasecmp(name, key->older_name) == 0;
        if (is_older)
            remark("%s: %s is now spelled %s", place, name, key->name);
        if (is_older || strcasecmp(name, key->name) == 0)
            return key->read(reader, key, value) ||
                   fail(reader->error, "%s: %s %s, not `%s`", place, name, reader->error->text, shown);
    }
    remark("%s: memprof has no use for the key %s, and ignores it", place, name);
    return true;
}

static bool read_text(struct reader *reader, char *text, const char *path, config_remark *remark) {
    text += text_starts(text, "\xef\xbb\xbf") ? 3 : 0;
    for (unsigned number = 1; *text; number++) {
        char *line = text, *end = text + strcspn(text, "\r\n"), place[256];
        text = end + (*end != '\0') + text_starts(end, "\r\n");
        *end = '\0';
        snprintf(place, sizeof place, "%.240s:%u", path, number);
        if (!read_line(reader, line, place, remark))
            return false;
    }
    return true;
}

static void finish(const struct reader *reader) {
    struct trace_request *request = &reader->config->request;
    if (reader->names_operators || (request->switches & (TRACE_SHAPES | TRACE_FLOPS | TRACE_MODULES)))
        request->switches |= TRACE_OPERATORS;
    uint64_t unix_ns = clock_read_ns(CLOCK_REALTIME);
    if (reader->start_unix_ns)
        request->start_ns = clock_now_ns() + GREATER(reader->start_unix_ns, unix_ns) - unix_ns;
    /* As in Kineto, steps take precedence. */
    if (request->switches & TRACE_STEPS)
        request->start_ns = request->warmup_ns = 0;
}

bool config_read(const char *path, struct config *config, config_remark *remark, struct error *error) {
    *config = (struct config){TRACE_EVERYTHING};
    struct reader reader = {config, .error = error};
    FILE *file = fopen(path, "re");
    char *text = file ? calloc(MOST_BYTES + 2, 1) : NULL;
    size_t size = text ? fread(text, 1, MOST_BYTES + 1, file) : 0;
    bool read = false;
    if (!text || ferror(file))
        error_set(error, "%s: %s", path, strerror(errno));
    else if (size > MOST_BYTES)
        error_set(error, "%s: a configuration file may have at most %s", path, units_bytes(MOST_BYTES).text);
    else if (strlen(text) < size)
        error_set(error, "%s: this is UTF-16, or not text; save it as UTF-8", path);
    else
        read = read_text(&reader, text, path, remark);
    if (file)
        fclose(file);
    free(text);
    finish(&reader);
    return read;
}

const char *config_path(const char *given) {
    const char *named = secure_getenv(CONFIG_VARIABLE);
    return given ? given : named && *named ? named : NULL;
}
