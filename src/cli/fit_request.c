#include "cli/fit_request.h"

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/cli.h"

const char *fit_grouping_choice(size_t index) {
    static const char *const names[] = {"module", "site"};
    return index < COUNT_OF(names) ? names[index] : NULL;
}

static bool parse_value(const char *text, size_t length, uint64_t *value) {
    char digits[32];
    snprintf(digits, sizeof digits, "%.*s", (int)LESSER(length, sizeof digits), text);
    return length < sizeof digits && units_parse_count(digits, value) && *value && *value < FIT_MOST_VALUE;
}

static int by_value(const void *left, const void *right) {
    return ORDER(((const struct fit_source *)left)->value, ((const struct fit_source *)right)->value);
}

static bool list_sources(struct fit_request *request, struct words operands, struct error *error) {
    vec_each (operand, &operands) {
        const char *equals = strchr(*operand, '=');
        struct fit_source source = {.path = equals ? equals + 1 : ""};
        if (!source.path[0] || !parse_value(*operand, (size_t)(equals - *operand), &source.value))
            return fail(error,
                        "give each run as VALUE=FILE, with a whole number from 1 up, such as 4=b.bin; not `%s`%s",
                        *operand, request->typed.tried ? ". Put -- before the program." : "");
        vec_push(&request->sources, source);
    }
    for (const char *rest = request->typed.tried; rest; rest = strchr(rest, ',') ? strchr(rest, ',') + 1 : NULL) {
        struct fit_source source = {0};
        if (!parse_value(rest, strcspn(rest, ","), &source.value))
            return fail(error, "--try takes whole numbers from 1 up, such as 2,4; not `%s`", request->typed.tried);
        vec_push(&request->sources, source);
        request->tryouts.planned++;
    }
    if (request->sources.count < 2 || request->sources.count > FIT_MOST_RUNS)
        return fail(error, "give from 2 to %d runs, as in `2=a.bin 4=b.bin` or `--try 2,4`", FIT_MOST_RUNS);
    vec_sort(&request->sources, by_value);
    for (size_t i = 1; i < request->sources.count; i++)
        if (request->sources.items[i].value == request->sources.items[i - 1].value)
            return fail(error, "two runs have the value %s; each needs its own",
                        units_count(request->sources.items[i].value).text);
    return true;
}

static bool check_question(struct fit_request *request, struct error *error) {
    const struct fit_flags *typed = &request->typed;
    struct forecast_question *question = &request->question;
    size_t grouping;
    if (typed->at && !parse_value(typed->at, strlen(typed->at), &question->at))
        return fail(error, "--at takes a whole number from 1 to %s, not `%s`", units_count(FIT_MOST_VALUE - 1).text,
                    typed->at);
    if (typed->capacity && (!units_parse_bytes(typed->capacity, &question->capacity_bytes) ||
                            !question->capacity_bytes || question->capacity_bytes >= LAW_MOST_BYTES))
        return fail(error, "--capacity takes a size such as 24GiB, below 1 PiB; not `%s`", typed->capacity);
    if (!cli_find_choice(fit_grouping_choice, typed->by, &grouping))
        return fail(error, "--by takes module or site, not `%s`", typed->by);
    question->wants_sites = text_is(typed->by, "site");
    if (!units_parse_count(typed->top, &request->most_parts))
        return fail(error, "--top takes a whole number, not `%s`", typed->top);
    return true;
}

static bool check_program(struct fit_request *request, struct error *error) {
    const struct fit_flags *typed = &request->typed;
    struct tryouts *tryouts = &request->tryouts;
    if (!typed->tried && !typed->verify) {
        if (tryouts->program.count || typed->steps || tryouts->folder)
            return fail(error, "a program, --steps and --keep go with --try or --verify");
        return true;
    }
    if (!tryouts->program.count)
        return fail(error, "which program? Put it after --");
    const char *steps = typed->steps ? typed->steps : "3";
    if (!text_is(steps, "all") && (!units_parse_count(steps, &tryouts->steps) || !tryouts->steps))
        return fail(error, "--steps takes a whole number from 1 up, or `all`; not `%s`", steps);
    if (typed->verify)
        tryouts->planned++;
    return tryouts_check(tryouts, error);
}

/* A name that cannot be written is better found before the runs than after. */
static bool check_output(struct fit_request *request, struct error *error) {
    const char *output = request->typed.output;
    if (!output)
        return true;
    if (!picture_format_of_name(output, &request->format))
        return fail(error, "%s: the chart's name must end in .svg, .png or .pdf", output);
    vec_each (source, &request->sources)
        if (source->path && cli_overwrites(output, &(struct words){.items = &source->path, .count = 1}))
            return fail(error, "%s is an input; name another output", output);
    return file_can_create(output, error);
}

bool fit_request_read(struct fit_request *request, struct words operands, struct error *error) {
    return list_sources(request, operands, error) && check_question(request, error) && check_program(request, error) &&
           check_output(request, error);
}
