#include "base/text.h"
#include "base/units.h"
#include "cli/choice.h"
#include "cli/cli.h"
#include "cli/kernel_choice.h"
#include "cli/processes.h"
#include "report/fields.h"
#include "report/kernels.h"
#include "report/moment.h"
#include "report/stats_json.h"
#include "report/summary.h"

struct request {
    struct loaded loaded;
    struct choice choice;
    struct group_question question;
    struct summary_options options;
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

static bool answer_run(struct request *request, struct error *error) {
    struct loaded *loaded = &request->loaded;
    struct moment_report moment;
    if (request->asks_for_moment && !group_moment(request, &moment, error))
        return false;
    if (request->asks_for_moment && !request->json) {
        moment_print(stdout, &moment, request->options.site_count);
        profile_say_warnings(&loaded->profile);
        return true;
    }
    struct report report = report_of(&loaded->profile, &loaded->sites, &loaded->arena);
    if (!request->json) {
        summary_print(stdout, &report, request->options);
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
        kernels_print(stdout, &loaded->profile, &table, request->options.site_count);
        profile_say_warnings(&loaded->profile);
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
        job_report_print(stdout, &job.report);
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

static void print_next_command(const struct words *files, struct arena *arena) {
    fputs("Next: memprof render", stdout);
    vec_each (file, files)
        printf(" %s", words_quoted(*file, arena));
    puts(" -o mem.html");
}

/* The groupings of memory, and then `kernel`. */
static const char *grouping_choice(size_t index) {
    if (index < GROUPINGS)
        return grouping_names[index];
    return index == GROUPINGS ? "kernel" : NULL;
}

static bool is_named_pattern(const char *text) {
    return text[0] != '=' && strchr(text, '=') && text_printable_size(text, strlen(text)) == strlen(text);
}

static int run(const struct command *command, int count, char **arguments) {
    struct request request = {0};
    struct words patterns = {0};
    const char *top = NULL, *stacks = NULL, *all_frames = NULL, *by = NULL;
    const struct flag flags[] = {
        {"json", 0, NULL, "print every figure as JSON, in bytes and nanoseconds", &request.json},
        {"top", 0, "N", "list N sites or groups (default: 10, and 25 modules)", &top},
        {"stacks", 0, NULL, "show each site's largest stack: its Python frames, if it has any", &stacks},
        {"all-frames", 0, NULL, "like --stacks, with the native frames too", &all_frames},
        {"by", 0, "KIND",
         "group live memory by site, stack, file, range, size, category, module, operator or tensor; or time by kernel",
         &by, .choice = grouping_choice},
        {"group", 0, "NAME=PATTERN", "put stacks with a frame that matches in a group of their own",
         .values = &patterns},
        CHOICE_FLAGS(&request.choice),
        SITE_FLAGS(&request.loaded),
        {0},
    };
    struct words files = cli_parse(command, flags, false, count, arguments);
    uint64_t site_count;
    size_t grouping = BY_SITE;
    if (!files.count)
        return cli_misuse(command, "which file?");
    if (!top)
        top = by && text_is(by, "module") ? "25" : "10";
    if (!units_parse_count(top, &site_count))
        return cli_misuse(command, "--top takes a whole number, not `%s`", top);
    if (by && !cli_find_choice(grouping_choice, by, &grouping))
        return cli_misuse(
            command,
            "--by takes site, stack, file, range, size, category, module, operator, tensor or kernel, not `%s`", by);
    vec_each (pattern, &patterns)
        if (!is_named_pattern(*pattern))
            return cli_misuse(command, "--group takes NAME=PATTERN, such as attention=attn.py, not `%s`", *pattern);
    request.asks_for_kernels = by && text_is(by, "kernel");
    if (request.asks_for_kernels && (request.choice.at || patterns.count || stacks || all_frames))
        return cli_misuse(command, "--at, --group and --stacks are about memory, and do not go with --by kernel");
    request.asks_for_moment = by || patterns.count || request.choice.device || choice_is_narrowed(&request.choice);
    request.question = (struct group_question){.by = (enum grouping)grouping, .patterns = patterns.items};
    request.options = (struct summary_options){.site_count = site_count};
    if (stacks || all_frames)
        request.options.stacks = all_frames ? STACK_IN_FULL : STACK_IN_PYTHON;

    struct error error;
    struct inputs inputs;
    bool is_answered = inputs_classify(&inputs, &files, &error) && answer(&request, &inputs, &error);
    if (is_answered && !request.json)
        print_next_command(&files, &inputs.arena);
    inputs_free(&inputs);
    return is_answered ? 0 : cli_fail(&error);
}

const struct command stats_command = {
    .name = "stats",
    .usage = "FILE... [--json]",
    .summary = "Print the peak, what held it, and what is wrong.",
    .run = run,
};
