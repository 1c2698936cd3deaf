#include "cli/check_files.h"
#include "cli/cli.h"

static int run(const struct command *command, int count, char **arguments) {
    struct check_request request = {0};
    const struct flag flags[] = {
        {limit_flags[LIMIT_PEAK], 0, "SIZE", "limit the memory in use at once", &request.typed[LIMIT_PEAK]},
        {limit_flags[LIMIT_RESERVED], 0, "SIZE", "limit the memory taken from the driver at once",
         &request.typed[LIMIT_RESERVED]},
        {limit_flags[LIMIT_LEAKED], 0, "SIZE", "limit what is held by sites that grow from step to step",
         &request.typed[LIMIT_LEAKED]},
        {limit_flags[LIMIT_LIVE], 0, "SIZE", "limit what is still allocated at the end", &request.typed[LIMIT_LIVE]},
        {limit_flags[LIMIT_RANGE], 0, "NAME=SIZE", "limit the peak during that range",
         .values = &request.named[LIMIT_RANGE]},
        {limit_flags[LIMIT_CATEGORY], 0, "NAME=SIZE", "limit what a role, such as activations, holds at the peak",
         .values = &request.named[LIMIT_CATEGORY]},
        {limit_flags[LIMIT_MODULE], 0, "PATH=SIZE", "limit what modules, such as layers.*.mlp, hold at the peak",
         .values = &request.named[LIMIT_MODULE]},
        {"baseline", 0, "FILE", "an earlier run, to compare the peak with", &request.baseline_path},
        {limit_flags[LIMIT_GROWTH], 0, "SIZE",
         "limit the peak's growth over the baseline: a size, or a share such as 5% (default: 0)",
         &request.typed[LIMIT_GROWTH]},
        {"allow-partial", 0, NULL, "judge a run that did not finish, or a window, on what it covers",
         &request.allow_partial},
        {"device", 0, "DEVICE", "check only this one, such as cuda:1", &request.device},
        {"json", 0, NULL, "print the results as JSON", &request.json},
        SITE_FLAGS(&request.rules),
        {0},
    };
    struct words files = cli_parse(command, flags, false, count, arguments);
    if (!files.count)
        return cli_misuse(command, "which file? Give a recording, such as the snap.bin that `memprof record` writes");
    struct error error;
    struct inputs inputs;
    json_t *results = json_array();
    enum limit_verdict verdict = LIMIT_UNDECIDED;
    bool is_checked = inputs_list(&inputs, &files, &error) && check_request_read(&request, &error) &&
                      check_files(&request, &inputs, results, &verdict, &error);
    if (is_checked && request.json)
        cli_print_json(checks_json(results, verdict));
    else
        json_decref(results);
    inputs_free(&inputs);
    check_request_free(&request);
    if (!is_checked)
        return cli_fail(&error);
    if (verdict == LIMIT_UNDECIDED)
        return EXIT_BAD_INPUT;
    return verdict == LIMIT_EXCEEDED ? EXIT_CHECK_FAILED : 0;
}

const struct command check_command = {
    .name = "check",
    .usage = "FILE... --max-peak SIZE [LIMITS]",
    .summary = "Fail if a run is over a memory limit; for CI.",
    .details =
        "It exits with 1 if a limit is exceeded, and with 2 if the file cannot tell, as when the run was cut short.",
    .run = run,
    .examples = {{"To fail above a peak of 8 GiB", "memprof check snap.bin --max-peak 8GiB"},
                 {"To fail if the peak is over 5% above that of an earlier run",
                  "memprof check snap.bin --baseline main.bin --max-growth 5%"}},
};
