#include "report/fit/fit.h"

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/choice.h"
#include "cli/cli.h"
#include "cli/series.h"
#include "cli/tryouts.h"
#include "render/charts/curve.h"
#include "report/gaps.h"

/* The flags, as they were typed. */
struct typed {
    const char *at, *capacity, *tried, *verify, *steps, *by, *top, *device, *output, *json;
};

struct source {
    uint64_t value;
    const char *path; /* NULL for a run that is still to be made */
};

struct session {
    struct typed typed;
    struct loaded rules; /* only its patterns are used */
    struct tryouts tryouts;
    VEC(struct source) sources;
    struct forecast_question question;
    enum picture_format format;
    uint64_t most_parts;
    struct loaded runs[FIT_MOST_RUNS + 1]; /* the last is for --verify */
    size_t run_count;
};

static const char *grouping_choice(size_t index) {
    static const char *const names[] = {"module", "site"};
    return index < COUNT_OF(names) ? names[index] : NULL;
}

static bool parse_value(const char *text, size_t length, uint64_t *value) {
    char digits[32];
    snprintf(digits, sizeof digits, "%.*s", (int)LESSER(length, sizeof digits), text);
    return length < sizeof digits && units_parse_count(digits, value) && *value && *value < FIT_MOST_VALUE;
}

static int by_value(const void *left, const void *right) {
    return ORDER(((const struct source *)left)->value, ((const struct source *)right)->value);
}

static bool list_sources(struct session *session, struct words operands, struct error *error) {
    vec_each (operand, &operands) {
        const char *equals = strchr(*operand, '=');
        struct source source = {.path = equals ? equals + 1 : ""};
        if (!source.path[0] || !parse_value(*operand, (size_t)(equals - *operand), &source.value))
            return fail(error,
                        "give each run as VALUE=FILE, with a whole number from 1 up, such as 4=b.bin; not `%s`%s",
                        *operand, session->typed.tried ? ". Put -- before the program." : "");
        vec_push(&session->sources, source);
    }
    for (const char *rest = session->typed.tried; rest; rest = strchr(rest, ',') ? strchr(rest, ',') + 1 : NULL) {
        struct source source = {0};
        if (!parse_value(rest, strcspn(rest, ","), &source.value))
            return fail(error, "--try takes whole numbers from 1 up, such as 2,4; not `%s`", session->typed.tried);
        vec_push(&session->sources, source);
        session->tryouts.planned++;
    }
    if (session->sources.count < 2 || session->sources.count > FIT_MOST_RUNS)
        return fail(error, "give from 2 to %d runs, as in `2=a.bin 4=b.bin` or `--try 2,4`", FIT_MOST_RUNS);
    vec_sort(&session->sources, by_value);
    for (size_t i = 1; i < session->sources.count; i++)
        if (session->sources.items[i].value == session->sources.items[i - 1].value)
            return fail(error, "two runs have the value %s; each needs its own",
                        units_count(session->sources.items[i].value).text);
    return true;
}

static bool check_question(struct session *session, struct error *error) {
    const struct typed *typed = &session->typed;
    struct forecast_question *question = &session->question;
    size_t grouping;
    if (typed->at && !parse_value(typed->at, strlen(typed->at), &question->at))
        return fail(error, "--at takes a whole number from 1 to %s, not `%s`", units_count(FIT_MOST_VALUE - 1).text,
                    typed->at);
    if (typed->capacity && (!units_parse_bytes(typed->capacity, &question->capacity_bytes) ||
                            !question->capacity_bytes || question->capacity_bytes >= LAW_MOST_BYTES))
        return fail(error, "--capacity takes a size such as 24GiB, below 1 PiB; not `%s`", typed->capacity);
    if (!cli_find_choice(grouping_choice, typed->by, &grouping))
        return fail(error, "--by takes module or site, not `%s`", typed->by);
    question->wants_sites = text_is(typed->by, "site");
    if (!units_parse_count(typed->top, &session->most_parts))
        return fail(error, "--top takes a whole number, not `%s`", typed->top);
    return true;
}

static bool check_program(struct session *session, struct error *error) {
    const struct typed *typed = &session->typed;
    struct tryouts *tryouts = &session->tryouts;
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
static bool check_output(struct session *session, struct error *error) {
    const char *output = session->typed.output;
    if (!output)
        return true;
    if (!picture_format_of_name(output, &session->format))
        return fail(error, "%s: the chart's name must end in .svg, .png or .pdf", output);
    vec_each (source, &session->sources)
        if (source->path && cli_overwrites(output, &(struct words){.items = &source->path, .count = 1}))
            return fail(error, "%s is an input; name another output", output);
    return file_can_create(output, error);
}

/* Takes the run that has just been put in the next place. */
static bool accept_run(struct session *session, uint64_t value, struct error *error) {
    struct loaded *loaded = &session->runs[session->run_count];
    session->run_count++;
    profile_say_warnings(&loaded->profile);
    const struct device *device;
    if (!choice_device(&loaded->profile, session->typed.device, &device, &loaded->arena, error))
        return fail(error, "the run at %s: %s", units_count(value).text, error->text);
    if (device && (device->unknown & UNKNOWN_HISTORY))
        return fail(error, "the run at %s has no history, so its peak is unknown; record it with `memprof record`",
                    units_count(value).text);
    return device || fail(error, "the run at %s has no memory data", units_count(value).text);
}

static bool take_run(struct session *session, struct source source, struct loaded **taken, struct error *error) {
    struct loaded *loaded = &session->runs[session->run_count];
    *loaded = session->rules;
    *taken = loaded;
    bool is_loaded = source.path ? load_path(loaded, source.path, error)
                                 : tryouts_run(&session->tryouts, source.value, loaded, error);
    return is_loaded && accept_run(session, source.value, error);
}

static bool load_source(void *context, size_t index, void *result, struct error *error) {
    (void)result;
    struct session *session = context;
    session->runs[index] = session->rules;
    return load_path(&session->runs[index], session->sources.items[index].path, error);
}

static bool accept_source(void *context, size_t index, void *result, struct error *error) {
    (void)result;
    struct session *session = context;
    uint64_t value = session->sources.items[index].value;
    session->question.values[session->question.count++] = value;
    return accept_run(session, value, error);
}

static bool read_runs(struct session *session, struct error *error) {
    struct input_file files[FIT_MOST_RUNS];
    for (size_t i = 0; i < session->sources.count; i++)
        files[i] = (struct input_file){.path = session->sources.items[i].path};
    struct parallel_job job = {.result_is_large = true, .context = session, .work = load_source, .take = accept_source};
    return inputs_work_on(files, session->sources.count, job, error);
}

static bool take_runs(struct session *session, struct error *error) {
    if (!session->typed.tried)
        return read_runs(session, error);
    struct forecast_question *question = &session->question;
    bool has_run_out = false;
    vec_each (source, &session->sources) {
        struct loaded *loaded;
        if (!source->path && has_run_out)
            continue;
        if (!take_run(session, *source, &loaded, error))
            return false;
        enum shortfall shortfall = source->path ? SHORTFALL_NONE : coverage_shortfall(&loaded->profile);
        has_run_out |= shortfall == SHORTFALL_OUT_OF_MEMORY;
        if (shortfall == SHORTFALL_ENDING || (shortfall == SHORTFALL_OUT_OF_MEMORY && question->count < 2))
            return fail(error, "at %s, %s; %s", units_count(source->value).text,
                        shortfall_text(&loaded->profile, shortfall, &loaded->arena),
                        has_run_out ? "two runs must fit, so try smaller values, or see `memprof advise`"
                                    : "it must work before it can be fitted");
        question->values[question->count++] = source->value;
    }
    return true;
}

/* The answer is the largest value, unless only --at was asked for. */
static bool verify(struct session *session, const struct forecast *forecast, struct proof *proof, struct error *error) {
    bool wants_largest = session->typed.capacity || !session->typed.at;
    struct forecast_point point = wants_largest ? forecast->largest : forecast->at;
    if (!point.is_known)
        return fail(error, "there is no answer to verify");
    struct loaded *loaded;
    if (!take_run(session, (struct source){point.value}, &loaded, error))
        return false;
    *proof = proof_of(forecast, point, series_subject(loaded, forecast->model.run->subject->device));
    return true;
}

static bool write_chart(const struct session *session, struct forecast *forecast, struct error *error) {
    if (!forecast->has_answer)
        return fail(error, "there is no curve to draw, so %s was not written", session->typed.output);
    struct buffer bytes = {0};
    bool is_saved = render_curve(forecast, session->format, &bytes, error) &&
                    file_save(session->typed.output, bytes.items, bytes.count, error);
    if (is_saved)
        say("wrote %s", session->typed.output);
    vec_free(&bytes);
    return is_saved;
}

/* The forecast is printed even if what follows it fails. */
static int answer(struct session *session) {
    struct forecast *forecast = series_forecast(session->runs, session->question, session->typed.device);
    struct proof proof;
    struct error error;
    int status = 0;
    bool has_proof = session->typed.verify && verify(session, forecast, &proof, &error);
    if (session->typed.verify && !has_proof)
        status = cli_fail(&error);
    else if (has_proof && proof.fit != FIT_YES)
        status = proof.fit == FIT_NO ? EXIT_CHECK_FAILED : EXIT_BAD_INPUT;
    struct terminal terminal = terminal_of(stdout);
    if (session->typed.json)
        cli_print_json(fit_json(forecast, has_proof ? &proof : NULL));
    else
        fit_print(&terminal, forecast, has_proof ? &proof : NULL, session->most_parts);
    if (session->typed.output && !write_chart(session, forecast, &error))
        status = cli_fail(&error);
    forecast_free(forecast);
    free(forecast);
    return status;
}

/* Takes what follows `--` off the arguments. */
static struct words split_off_program(int *count, char **arguments) {
    for (int i = 1; i < *count; i++) {
        if (!text_is(arguments[i], "--"))
            continue;
        struct words program = {.items = (const char **)arguments + i + 1, .count = (size_t)(*count - i - 1)};
        *count = i;
        return program;
    }
    return (struct words){0};
}

static int run(const struct command *command, int count, char **arguments) {
    struct session session = {.typed = {.by = "module", .top = "8"}};
    struct typed *typed = &session.typed;
    const struct flag flags[] = {
        {"at", 0, "VALUE", "predict the peaks at this value", &typed->at},
        {"capacity", 0, "SIZE", "find the largest value that fits this, such as 24GiB (default: the device)",
         &typed->capacity},
        {"try", 0, "VALUES", "make the runs, by running the program at these values, such as 2,4", &typed->tried},
        {"verify", 0, NULL, "run the program once more, at the answer", &typed->verify},
        {"steps", 0, "N", "stop each run after N steps (default: 3); `all` lets it finish", &typed->steps},
        {"keep", 0, "FOLDER", "save the recordings of those runs there, as VALUE.bin", &session.tryouts.folder},
        {"by", 0, "KIND", "list the parts by module (the default, where it is known) or by site", &typed->by,
         .choice = grouping_choice},
        {"top", 0, "N", "list N parts (default: 8)", &typed->top},
        {"device", 0, "DEVICE", "the device to predict for, such as cuda:1 (default: the one that fills first)",
         &typed->device},
        {"output", 'o', "FILE", "also draw the curve (.svg, .png or .pdf)", &typed->output},
        {"json", 0, NULL, "print the answer as JSON", &typed->json},
        SITE_FLAGS(&session.rules),
        {0},
    };
    session.tryouts.program = split_off_program(&count, arguments);
    struct words operands = cli_parse(command, flags, false, count, arguments);
    struct error error;
    int status;
    if (!list_sources(&session, operands, &error) || !check_question(&session, &error) ||
        !check_program(&session, &error) || !check_output(&session, &error))
        status = cli_misuse(command, "%s", error.text);
    else
        status = take_runs(&session, &error) ? answer(&session) : cli_fail(&error);
    for (size_t i = 0; i < COUNT_OF(session.runs); i++)
        loaded_free(&session.runs[i]);
    vec_free(&session.sources);
    return status;
}

const struct command fit_command = {
    .name = "fit",
    .usage = "{VALUE=FILE... | --try 2,4} [--at VALUE] [--capacity SIZE] [--verify] [-- PROGRAM {}]",
    .summary = "Predict the largest batch that fits, from two small runs.",
    .details = "The runs are of one program at different values of one parameter, such as the batch size or the "
               "sequence length. With a third run, it checks its own prediction.",
    .run = run,
    .examples = {{"To run a script twice, with 2 and then 4 in place of {}, and predict from those runs",
                  "memprof fit --try 2,4 -- python train.py --batch {}"},
                 {"To predict from recordings that you made at 2 and at 4",
                  "memprof fit 2=a.bin 4=b.bin --at 32 --capacity 24GiB"}},
};
