#include "report/fit/fit.h"

#include "base/file.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/fit_runs.h"
#include "cli/series.h"

static bool write_chart(const struct fit_request *request, struct forecast *forecast, struct error *error) {
    if (!forecast->has_answer)
        return fail(error, "there is no curve to draw, so %s was not written", request->typed.output);
    struct buffer bytes = {0};
    bool is_saved = render_curve(forecast, request->format, &bytes, error) &&
                    file_save(request->typed.output, bytes.items, bytes.count, error);
    if (is_saved)
        say("wrote %s", request->typed.output);
    vec_free(&bytes);
    return is_saved;
}

/* The forecast is printed even if what follows it fails. */
static int answer(struct fit_runs *runs) {
    const struct fit_request *request = runs->request;
    struct forecast *forecast = series_forecast(runs->items, request->question, request->typed.device);
    struct proof proof;
    struct error error;
    int status = 0;
    bool has_proof = request->typed.verify && fit_runs_verify(runs, forecast, &proof, &error);
    if (request->typed.verify && !has_proof)
        status = cli_fail(&error);
    else if (has_proof && proof.fit != FIT_YES)
        status = proof.fit == FIT_NO ? EXIT_CHECK_FAILED : EXIT_BAD_INPUT;
    struct terminal terminal = terminal_of(stdout);
    if (request->typed.json)
        cli_print_json(fit_json(forecast, has_proof ? &proof : NULL));
    else
        fit_print(&terminal, forecast, has_proof ? &proof : NULL, request->most_parts);
    if (request->typed.output && !write_chart(request, forecast, &error))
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
    struct fit_request request = {.typed = {.by = "module", .top = "8"}};
    struct fit_flags *typed = &request.typed;
    const struct flag flags[] = {
        {"at", 0, "VALUE", "predict the peaks at this value", &typed->at},
        {"capacity", 0, "SIZE", "find the largest value that fits this, such as 24GiB (default: the device)",
         &typed->capacity},
        {"try", 0, "VALUES", "make the runs, by running the program at these values, such as 2,4", &typed->tried},
        {"verify", 0, NULL, "run the program once more, at the answer", &typed->verify},
        {"steps", 0, "N", "stop each run after N steps (default: 3); `all` lets it finish", &typed->steps},
        {"keep", 0, "FOLDER", "save the recordings of those runs there, as VALUE.bin", &request.tryouts.folder},
        {"by", 0, "KIND", "list the parts by module (the default, where it is known) or by site", &typed->by,
         .choice = fit_grouping_choice},
        {"top", 0, "N", "list N parts (default: 8)", &typed->top},
        {"device", 0, "DEVICE", "the device to predict for, such as cuda:1 (default: the one that fills first)",
         &typed->device},
        {"output", 'o', "FILE", "also draw the curve (.svg, .png or .pdf)", &typed->output},
        {"json", 0, NULL, "print the answer as JSON", &typed->json},
        SITE_FLAGS(&request.rules),
        {0},
    };
    request.tryouts.program = split_off_program(&count, arguments);
    struct words operands = cli_parse(command, flags, false, count, arguments);
    struct error error;
    struct fit_runs runs = {.request = &request};
    int status;
    if (!fit_request_read(&request, operands, &error))
        status = cli_misuse(command, "%s", error.text);
    else
        status = fit_runs_take(&runs, &error) ? answer(&runs) : cli_fail(&error);
    fit_runs_free(&runs);
    vec_free(&request.sources);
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
