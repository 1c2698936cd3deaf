#include "analysis/findings/findings.h"
#include "cli/choice.h"
#include "cli/cli.h"
#include "report/remedies.h"

struct request {
    struct loaded loaded;
    const char *json, *device;
    uint64_t capacity_bytes;
};

static bool answer(struct request *request, struct error *error) {
    struct loaded *loaded = &request->loaded;
    const struct device *device;
    if (!choice_device(&loaded->profile, request->device, &device, &loaded->arena, error))
        return false;
    if (!device)
        return fail(error, "this file has no memory data");
    if (!device->events.count)
        return fail(error, "this file has no history to replay; record the run with `memprof record`");
    const struct subject *subject = subject_of(&loaded->profile, &loaded->sites, device, &loaded->arena);
    struct findings findings = findings_of(subject);
    struct advice advice = advice_of(subject, &findings, request->capacity_bytes);
    struct terminal terminal = terminal_of(stdout);
    if (request->json)
        cli_print_json(remedies_json(&advice));
    else
        remedies_print(&terminal, &advice);
    return true;
}

static int run(const struct command *command, int count, char **arguments) {
    struct request request = {0};
    const char *capacity = NULL;
    const struct flag flags[] = {
        {"capacity", 0, "SIZE", "also give the cheapest set of remedies that fits in this much, such as 24GiB",
         &capacity},
        {"device", 0, "DEVICE", "the device to look at, such as cuda:1 (default: the fullest)", &request.device},
        {"json", 0, NULL, "print the answer as JSON", &request.json},
        SITE_FLAGS(&request.loaded),
        {0},
    };
    struct words files = cli_parse(command, flags, false, count, arguments);
    if (files.count != 1)
        return cli_misuse(command, "give one file; for a job with ranks, give that of the rank with the highest peak");
    if (!cli_read_capacity(command, capacity, &request.capacity_bytes))
        return EXIT_BAD_INPUT;
    struct error error;
    if (!load_path(&request.loaded, files.items[0], &error))
        return cli_fail(&error);
    profile_say_warnings(&request.loaded.profile);
    bool is_answered = answer(&request, &error);
    loaded_free(&request.loaded);
    return is_answered ? 0 : cli_fail(&error);
}

const struct command advise_command = {
    .name = "advise",
    .usage = "FILE [--capacity SIZE]",
    .summary = "List changes that would lower the peak, with their code and savings.",
    .details =
        "Each saving comes from replaying the recording as that change would leave it. The program is not run again.",
    .run = run,
    .examples = {{"To see what each change would save", "memprof advise snap.bin"},
                 {"To find the cheapest set of changes that fits a smaller GPU",
                  "memprof advise snap.bin --capacity 16GiB"}},
};
