#include "base/text.h"
#include "base/units.h"
#include "cli/choice.h"
#include "cli/cli.h"
#include "cli/kernel_choice.h"
#include "cli/processes.h"
#include "report/fields.h"
#include "report/job_text.h"
#include "report/kernels.h"
#include "report/moment.h"
#include "report/stats_json.h"
#include "report/summary.h"

enum { USUAL_SITES = 10, USUAL_MODULES = 25 };

struct request {
    struct loaded loaded;
    struct choice choice;
    struct group_question question;
    struct summary_options options;
    struct terminal terminal;
    const char *json;
    bool asks_for_moment, asks_for_kernels;
};

static struct groups one_group_of_unknown_blocks(uint64_t bytes, struct arena *arena) {
    struct group group = {.name = "[not in the timeline]", .bytes = bytes};
    return (struct groups){.items = arena_copy(arena, &group, sizeof group), .count = 1, .bytes = bytes};
}

static bool group_moment(struct request *request, struct moment_report *moment, struct error *error) {
    struct loaded *loaded = &request->loaded;
    struct chosen chosen;
    if (!choice_settle(&request->choice, loaded, &chosen, error))
        return false;
    const struct view *view = &chosen.view;
    if (!view->device)
        return fail(error, "this file has no memory data");
    if (chosen.caveat)
        profile_warn(&loaded->profile, "%s", chosen.caveat);
    *moment = (struct moment_report){.profile = view->profile,
                                     .sites = view->sites,
                                     .device = view->device,
                                     .question = request->question,
                                     .is_lower_bound = chosen.certainty == KNOWN_AT_LEAST,
                                     .stacks = request->options.stacks};
    if (chosen.certainty == KNOWN_IN_SIZE) {
        moment->question.moment = NO_MOMENT;
        moment->when = "at the range's peak";
        moment->groups = one_group_of_unknown_blocks(chosen.bytes, &loaded->arena);
        return true;
    }
    if (view->moment == NO_MOMENT && !grouping_outlasts_history(request->question.by, view->device))
        return fail(error, "the timeline no longer holds the peak's blocks: group it by site, stack or file, "
                           "choose a moment with --at, or record with a larger --max-entries");
    const struct subject *subject = subject_of(view->profile, view->sites, view->device, &loaded->arena);
    if (request->question.by == BY_CATEGORY && !subject_has_training_frames(subject))
        return fail(error, "categories are those of PyTorch's tensors; make your own with --group NAME=PATTERN");
    bool needs_facts = request->question.by == BY_MODULE || request->question.by == BY_TENSOR;
    if (needs_facts && !view->device->peak_blocks.count && !roles_are_recorded(subject))
        return fail(error, "this file does not know its tensors' shapes and modules; those come from running a "
                           "PyTorch program under `memprof record`");
    if (request->question.by == BY_MODULE && !request->question.patterns)
        moment->modules = module_tree_of(subject, tensors_at(subject, view->moment));
    moment->categories_are_recorded = roles_are_recorded(subject);
    moment->question.moment = view->moment;
    moment->when = view_moment_label(view, &loaded->arena);
    moment->groups = groups_at(subject, moment->question);
    return true;
}

static void finish_table(struct request *request) {
    profile_say_warnings(&request->loaded.profile);
    next_step_print(&request->terminal, (struct next_step){.command = request->options.screen.next_command});
}

static bool answer_run(struct request *request, struct error *error) {
    struct loaded *loaded = &request->loaded;
    struct moment_report moment;
    if (request->asks_for_moment && !group_moment(request, &moment, error))
        return false;
    if (request->asks_for_moment && !request->json) {
        moment_print(&request->terminal, &moment, request->options.screen.site_count);
        finish_table(request);
        return true;
    }
    struct report report = report_of(&loaded->profile, &loaded->sites, &loaded->arena);
    if (!request->json) {
        summary_print(&request->terminal, &report, request->options);
        return true;
    }
    json_t *document = stats_json(&report);
    if (request->asks_for_moment)
        field_put(document, "moment", moment_json(&moment));
    cli_print_json(document);
    return true;
}

static bool answer_kernels(struct request *request, struct error *error) {
    struct loaded *loaded = &request->loaded;
    struct kernel_question question;
    if (!kernel_choice_settle(&request->choice, loaded, &question, error))
        return false;
    struct kernel_table table = kernels_by_name(&loaded->profile, question, &loaded->arena);
    if (!request->json) {
        kernels_print(&request->terminal, &loaded->profile, &table, request->options.screen.site_count);
        finish_table(request);
        return true;
    }
    struct report report = report_of(&loaded->profile, &loaded->sites, &loaded->arena);
    json_t *document = stats_json(&report);
    kernels_put_json(document, &loaded->profile, &table);
    cli_print_json(document);
    return true;
}

static bool answer_job(struct request *request, struct inputs *inputs, struct error *error) {
    bool is_grouped = request->question.by != BY_SITE || request->question.patterns || request->asks_for_kernels;
    if (is_grouped || choice_is_narrowed(&request->choice))
        return fail(error, "a moment or a grouping is of one process; give that one's file");
    if (request->options.stacks != STACK_HIDDEN)
        say("warning: --stacks shows nothing for many processes; give one's file");
    struct job_inputs job;
    bool is_read = job_inputs_read(&job, inputs, &request->loaded, request->choice.device, error);
    if (is_read && request->json)
        cli_print_json(job_report_json(&job.report));
    else if (is_read)
        job_report_print(&request->terminal, &job.report, &request->options.screen);
    job_inputs_free(&job);
    return is_read;
}

static bool answer(struct request *request, struct inputs *inputs, struct error *error) {
    if (inputs->shape == MANY_PROCESSES)
        return answer_job(request, inputs, error);
    if (!inputs_load_run(inputs, &request->loaded, error))
        return false;
    bool is_answered = request->asks_for_kernels ? answer_kernels(request, error) : answer_run(request, error);
    loaded_free(&request->loaded);
    return is_answered;
}

/* The groupings of memory, then `kernel`, and `role`, which is another name for `category`. */
static const char *grouping_choice(size_t index) {
    if (index < GROUPINGS)
        return grouping_names[index];
    static const char *const others[] = {"kernel", "role", NULL};
    return others[index - GROUPINGS];
}

static bool is_named_pattern(const char *text) {
    return text[0] != '=' && strchr(text, '=') && text_printable_size(text, strlen(text)) == strlen(text);
}

static int run(const struct command *command, int count, char **arguments) {
    struct request request = {0};
    struct words patterns = {0};
    const char *top = NULL, *stacks = NULL, *all_frames = NULL, *by = NULL, *verbose = NULL;
    const struct flag flags[] = {
        {"verbose", 'v', NULL, "print everything: each finding with all its evidence, each device, and longer tables",
         &verbose},
        {"json", 0, NULL, "print every figure as JSON, in bytes and nanoseconds", &request.json},
        {"top", 0, "N", "list N sites or groups (default: what fits the screen; with --by, 10, or 25 modules)", &top},
        {"stacks", 0, NULL, "show each site's largest stack: its Python frames, if it has any", &stacks},
        {"all-frames", 0, NULL, "like --stacks, with the frames of drivers and runtimes too", &all_frames},
        {"by", 0, "KIND",
         "group live memory by site, stack, file, range, size, role (or category), module, operator or tensor; or time "
         "by kernel",
         &by, .choice = grouping_choice},
        {"group", 0, "NAME=PATTERN", "put stacks with a frame that matches in a group of their own",
         .values = &patterns},
        CHOICE_FLAGS(&request.choice),
        SITE_FLAGS(&request.loaded),
        {0},
    };
    struct words files = cli_parse(command, flags, false, count, arguments);
    size_t grouping = BY_SITE;
    if (!files.count)
        return cli_misuse(command, "which file? Give a recording, such as the snap.bin that `memprof record` writes");
    if (by && text_is(by, "role"))
        by = grouping_names[BY_CATEGORY];
    uint64_t site_count = by && text_is(by, "module") ? USUAL_MODULES : USUAL_SITES;
    if (top && !units_parse_count(top, &site_count))
        return cli_misuse(command, "--top takes a whole number, not `%s`", top);
    if (by && !cli_find_choice(grouping_choice, by, &grouping))
        return cli_misuse(
            command,
            "--by takes site, stack, file, range, size, role, category, module, operator, tensor or kernel, not `%s`",
            by);
    vec_each (pattern, &patterns)
        if (!is_named_pattern(*pattern))
            return cli_misuse(command, "--group takes NAME=PATTERN, such as attention=attn.py, not `%s`", *pattern);
    request.asks_for_kernels = by && text_is(by, "kernel");
    if (request.asks_for_kernels && (request.choice.at || patterns.count || stacks || all_frames))
        return cli_misuse(command, "--at, --group and --stacks are about memory, and do not go with --by kernel");
    request.asks_for_moment = by || patterns.count || request.choice.device || choice_is_narrowed(&request.choice);
    request.question = (struct group_question){.by = (enum grouping)grouping, .patterns = patterns.items};
    request.terminal = terminal_of(stdout);
    struct arena arena = {0};
    request.options.screen = (struct screenful_options){
        .is_verbose = verbose != NULL,
        .has_site_count = top || stacks || all_frames,
        .site_count = verbose && !top && (request.asks_for_moment || request.asks_for_kernels) ? SIZE_MAX : site_count,
        .verbose_command = "--verbose",
        .next_command = arena_format(&arena, "memprof render %s -o mem.html", words_joined(&files, &arena))};
    if (stacks || all_frames)
        request.options.stacks = all_frames ? STACK_IN_FULL : STACK_OF_PROGRAM;

    struct error error;
    struct inputs inputs;
    bool is_answered = inputs_classify(&inputs, &files, &error) && answer(&request, &inputs, &error);
    inputs_free(&inputs);
    arena_free(&arena);
    return is_answered ? 0 : cli_fail(&error);
}

const struct command stats_command = {
    .name = "stats",
    .usage = "FILE... [--verbose] [--by KIND] [--json]",
    .summary = "Say what went wrong in a recording, and what held the peak.",
    .details = "FILE is a snapshot from `memprof record`, or one of PyTorch's snapshots or traces. Several files, or a "
               "folder, are compared as the ranks of one job.\n"
               "A site is the line of code that allocated some memory. A role, or category, is what a tensor is for, "
               "such as parameters or activations. Reserved memory is what was taken from the driver, in use or not.",
    .run = run,
    .examples = {{"For the cause, the evidence and the next step", "memprof stats snap.bin"},
                 {"To see which of a model's modules hold the peak", "memprof stats snap.bin --by module"},
                 {"To see what was never freed, and where it was allocated",
                  "memprof stats snap.bin --at end --stacks"}},
};
