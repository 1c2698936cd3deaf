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
/* Kineto's default too. */
#define USUAL_PICKLE_NS NS_PER_S

struct reader {
    struct config *config;
    const char *path;
    config_remark *remark;
    uint64_t start_unix_ns;
    uint64_t pickle_ns; /* 0 if the file gives none */
    bool names_operators;
    struct error *error;
};

struct key {
    const char *name, *older_name;
    bool (*read)(struct reader *reader, const struct key *key, char *value);
    uint64_t unit; /* of a switch, its bit */
    size_t offset; /* of a number, in the request */
};

/* Cuts blanks and then a pair of quotes off both ends, in place. */
static char *trimmed(char *text) {
    text += strspn(text, " \t");
    size_t size = strlen(text);
    while (size && strchr(" \t", text[size - 1]))
        size--;
    bool is_quoted = size > 1 && strchr("\"'", *text) && text[size - 1] == *text;
    if (is_quoted) {
        text++;
        size -= 2;
    }
    text[size] = '\0';
    return text;
}

static bool is_any_ignoring_case(const char *text, const char *const *words) {
    for (; *words; words++)
        if (strcasecmp(text, *words) == 0)
            return true;
    return false;
}

static bool read_switch(struct reader *reader, const struct key *key, char *value) {
    static const char *const on[] = {"y", "yes", "t", "true", "1", NULL};
    static const char *const off[] = {"n", "no", "f", "false", "0", NULL};
    if (is_any_ignoring_case(value, on))
        reader->config->request.switches |= key->unit;
    else if (is_any_ignoring_case(value, off))
        reader->config->request.switches &= ~key->unit;
    else
        return fail(reader->error, "takes true or false");
    return true;
}

static bool read_number(struct reader *reader, const char *value, uint64_t unit, uint64_t *number) {
    if (!units_parse_count(value, number))
        return fail(reader->error, "takes a whole number");
    if (__builtin_mul_overflow(*number, unit, number) || *number >= MOST_NS)
        return fail(reader->error, "takes a smaller number");
    return true;
}

static bool read_above_zero(struct reader *reader, const char *value, uint64_t unit, uint64_t *number) {
    if (!read_number(reader, value, unit, number))
        return false;
    if (*number == 0)
        return fail(reader->error, "takes a number above 0");
    return true;
}

static bool read_duration(struct reader *reader, const struct key *key, char *value) {
    return read_above_zero(reader, value, key->unit, &reader->config->request.duration_ns);
}

static bool read_pickle_duration(struct reader *reader, const struct key *key, char *value) {
    return read_above_zero(reader, value, key->unit, &reader->pickle_ns);
}

static bool read_warmup(struct reader *reader, const struct key *key, char *value) {
    return read_number(reader, value, key->unit, &reader->config->request.warmup_ns);
}

static bool read_start_time(struct reader *reader, const struct key *key, char *value) {
    if (!read_number(reader, value, key->unit, &reader->start_unix_ns))
        return false;
    if (reader->start_unix_ns && reader->start_unix_ns + MOST_LATE_NS < clock_read_ns(CLOCK_REALTIME))
        return fail(reader->error, "takes milliseconds of Unix time that are not in the past");
    return true;
}

/* Kineto's defaults, -1 for the start and its multiple and 0 for the others, ask for no window of steps. */
static bool read_steps(struct reader *reader, const struct key *key, char *value) {
    struct trace_request *request = &reader->config->request;
    uint64_t *number = (uint64_t *)((char *)request + key->offset);
    bool is_start = number == &request->first_step;
    if ((is_start || number == &request->step_multiple) && text_is(value, "-1"))
        return true;
    if (!read_number(reader, value, 1, number))
        return false;
    if (is_start || *number != 0)
        request->switches |= TRACE_STEPS;
    return true;
}

static bool read_log_file(struct reader *reader, const struct key *key, char *value) {
    (void)key;
    char folder[PATH_MAX] = "";
    bool is_relative = *value != '/' && getcwd(folder, sizeof folder);
    int length = snprintf(reader->config->log_file, PATH_MAX, "%s%s%s", folder, is_relative ? "/" : "", value);
    if (!*value || length >= PATH_MAX)
        return fail(reader->error, "takes the name of a file");
    return true;
}

/* SPAN_KINDS if there is none. */
static unsigned kind_named(const char *name) {
    if (text_is(name, "cuda_driver"))
        return SPAN_CALL;
    if (text_is(name, "cpu_instant_event"))
        return SPAN_MARK;
    for (unsigned kind = 0; kind < SPAN_KINDS; kind++)
        if (text_is(name, span_category(kind)))
            return kind;
    return SPAN_KINDS;
}

/* Not by tolower, which follows the locale of the program that the library is in. */
static void to_lower_case(char *text) {
    for (; *text; text++)
        if (*text >= 'A' && *text <= 'Z')
            *text = (char)(*text - 'A' + 'a');
}

static bool read_types(struct reader *reader, const struct key *key, char *value) {
    /* Kineto has these types too. They are accepted, though memprof records nothing of the kind. */
    static const char *const others[] = {
        "external_", "overhead", "cuda_sync", "cuda_event", "cuda_profiler_range", "collective_", "hardware_",
        "mtia_",     "glow_",    "hpu_",      "xpu_",       "privateuse1_",        NULL};
    (void)key;
    uint64_t kinds = 0;
    while (value) {
        char *name = trimmed(strsep(&value, ","));
        if (!*name)
            continue;
        to_lower_case(name);
        unsigned kind = kind_named(name);
        if (kind == SPAN_KINDS && !text_starts_any(name, others))
            return fail(reader->error, "takes types such as kernel,gpu_memcpy,cuda_runtime,cpu_op,user_annotation");
        /* One of the others sets a bit that no span has, so that a list of only those asks for nothing. */
        kinds |= UINT64_C(1) << kind;
    }
    reader->names_operators = (kinds >> SPAN_OPERATOR) & 1;
    reader->config->request.span_kinds = kinds ? kinds : UINT64_MAX;
    return true;
}

static const struct key keys[] = {
    {"PROFILE_PROFILE_MEMORY", NULL, read_switch, TRACE_MEMORY},
    {"PROFILE_WITH_STACK", "PYTHON_STACK_TRACE", read_switch, TRACE_STACKS},
    {"PROFILE_REPORT_INPUT_SHAPES", "CLIENT_INTERFACE_ENABLE_OP_INPUTS_COLLECTION", read_switch, TRACE_SHAPES},
    {"PROFILE_WITH_FLOPS", NULL, read_switch, TRACE_FLOPS},
    {"PROFILE_WITH_MODULES", NULL, read_switch, TRACE_MODULES},
    {"ACTIVITIES_ENABLED", NULL, read_switch, TRACE_ACTIVITY},
    {"PROFILE_MEMORY", NULL, read_switch, TRACE_PICKLE},
    {"PROFILE_MEMORY_DURATION_MSECS", NULL, read_pickle_duration, NS_PER_MS},
    {"ACTIVITIES_LOG_FILE", NULL, read_log_file},
    {"ACTIVITY_TYPES", NULL, read_types},
    {"ACTIVITIES_WARMUP_PERIOD_SECS", NULL, read_warmup, NS_PER_S},
    {"ACTIVITIES_DURATION_SECS", NULL, read_duration, NS_PER_S},
    {"ACTIVITIES_DURATION_MSECS", NULL, read_duration, NS_PER_MS},
    {"PROFILE_START_TIME", NULL, read_start_time, NS_PER_MS},
    {"ACTIVITIES_WARMUP_ITERATIONS", NULL, read_steps, 1, offsetof(struct trace_request, warmup_steps)},
    {"ACTIVITIES_ITERATIONS", NULL, read_steps, 1, offsetof(struct trace_request, steps)},
    {"PROFILE_START_ITERATION", NULL, read_steps, 1, offsetof(struct trace_request, first_step)},
    {"PROFILE_START_ITERATION_ROUNDUP", NULL, read_steps, 1, offsetof(struct trace_request, step_multiple)},
};

static bool read_line(struct reader *reader, char *line, const char *place) {
    line[strcspn(line, "#")] = '\0';
    char *value = line;
    char *name = trimmed(strsep(&value, "="));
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
            reader->remark("%s: %s is now spelled %s", place, name, key->name);
        else if (strcasecmp(name, key->name) != 0)
            continue;
        if (!key->read(reader, key, value))
            return fail(reader->error, "%s: %s %s, not `%s`", place, name, reader->error->text, shown);
        return true;
    }
    reader->remark("%s: memprof has no use for the key %s, and ignores it", place, name);
    return true;
}

/* Ends the line that starts at `line`, in place, and returns the start of the next. */
static char *cut_line(char *line) {
    char *end = line + strcspn(line, "\r\n");
    if (!*end)
        return end;
    size_t break_size = text_starts(end, "\r\n") ? 2 : 1;
    *end = '\0';
    return end + break_size;
}

static bool read_text(struct reader *reader, char *text) {
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (text_starts(text, byte_order_mark))
        text += strlen(byte_order_mark);
    for (unsigned number = 1; *text; number++) {
        char *line = text;
        text = cut_line(line);
        char place[256];
        snprintf(place, sizeof place, "%.240s:%u", reader->path, number);
        if (!read_line(reader, line, place))
            return false;
    }
    return true;
}

static void settle_trace(const struct reader *reader) {
    struct trace_request *request = &reader->config->request;
    if (reader->names_operators || (request->switches & (TRACE_SHAPES | TRACE_FLOPS | TRACE_MODULES)))
        request->switches |= TRACE_OPERATORS;
    uint64_t unix_ns = clock_read_ns(CLOCK_REALTIME);
    if (reader->start_unix_ns)
        request->start_ns = clock_now_ns() + GREATER(reader->start_unix_ns, unix_ns) - unix_ns;
    /* As in Kineto, steps take precedence. */
    if (request->switches & TRACE_STEPS)
        request->start_ns = request->warmup_ns = 0;
    if (reader->pickle_ns)
        reader->remark("%s: PROFILE_MEMORY_DURATION_MSECS does nothing without PROFILE_MEMORY=true", reader->path);
}

/* As in Kineto, a memory snapshot takes the place of the trace, begins at once, and heeds none of the trace's keys. */
static void settle_pickle(const struct reader *reader) {
    struct trace_request *request = &reader->config->request;
    if (request_has_window(request) || reader->start_unix_ns)
        reader->remark("%s: PROFILE_MEMORY begins at once and lasts for PROFILE_MEMORY_DURATION_MSECS, so the other "
                       "times and steps are ignored",
                       reader->path);
    *request = (struct trace_request){.switches = TRACE_PICKLE | TRACE_MEMORY | TRACE_STACKS,
                                      .span_kinds = UINT64_MAX,
                                      .duration_ns = reader->pickle_ns ? reader->pickle_ns : USUAL_PICKLE_NS};
}

/* What is left is what `record --no-kernels` keeps. */
static void settle_disabled(const struct reader *reader) {
    struct config *config = reader->config;
    if (config->log_file[0] || (config->request.switches & TRACE_PICKLE))
        reader->remark("%s: ACTIVITIES_ENABLED is off, so no trace or pickle is written", reader->path);
    config->log_file[0] = '\0';
    config->request = (struct trace_request){.switches = config->request.switches & (TRACE_MEMORY | TRACE_STACKS),
                                             .span_kinds = UINT64_MAX};
}

/* Kineto declines a request that is switched off, unless that also says how long to trace or where to write. */
static bool enable_demand(const struct reader *reader) {
    struct trace_request *request = &reader->config->request;
    if (!request->duration_ns && !request->steps && !reader->config->log_file[0])
        return fail(reader->error, "%s: ACTIVITIES_ENABLED is off, so there is nothing to trace", reader->path);
    reader->remark("%s: ACTIVITIES_ENABLED is off, but as in Kineto a request with a duration, a number of iterations "
                   "or a log file is traced all the same",
                   reader->path);
    request->switches |= TRACE_ACTIVITY;
    return true;
}

/* Works out what the keys mean together. */
static bool settle(const struct reader *reader, enum config_use use) {
    const struct trace_request *request = &reader->config->request;
    if (use == CONFIG_ON_DEMAND && !(request->switches & TRACE_ACTIVITY) && !enable_demand(reader))
        return false;
    if (!(request->switches & TRACE_ACTIVITY))
        settle_disabled(reader);
    else if (request->switches & TRACE_PICKLE)
        settle_pickle(reader);
    else
        settle_trace(reader);
    return true;
}

bool config_read(const char *path, enum config_use use, struct config *config, config_remark *remark,
                 struct error *error) {
    *config = (struct config){.request = TRACE_EVERYTHING};
    struct reader reader = {.config = config, .path = path, .remark = remark, .error = error};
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
        read = read_text(&reader, text) && settle(&reader, use);
    if (file)
        fclose(file);
    free(text);
    return read;
}

const char *config_path(const char *given) {
    if (given)
        return given;
    const char *named = secure_getenv(CONFIG_VARIABLE);
    return named && *named ? named : NULL;
}
