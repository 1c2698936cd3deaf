#include "analysis/training/phases.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/choice.h"
#include "cli/many.h"
#include "report/answers_json.h"
#include "report/stats_json.h"
#include "report/summary.h"

struct request {
    struct loaded loaded;
    struct choice choice;
    struct group_question question;
    struct summary_options options;
    const char *json;
    bool asks_for_groups;
};

static json_t *moment_json(const struct view *view, enum grouping by, struct groups groups) {
    return json_pack("{ss so sI ss so}", "device", device_label(view->device->kind, view->device->index).text,
                     "entries", view->moment == NO_MOMENT ? json_null() : json_integer((json_int_t)view->moment),
                     "live_bytes", (json_int_t)groups.bytes, "by", grouping_names[by], "groups", groups_json(groups));
}

static void print_groups(const struct request *request, const struct view *view, struct groups groups,
                         struct arena *arena) {
    printf("%s live on %s %s, by %s%s\n\n", units_bytes(groups.bytes).text,
           device_label(view->device->kind, view->device->index).text, view_moment_label(view, arena),
           grouping_names[request->question.by], request->question.by == BY_CATEGORY ? " (inferred)" : "");
    uint64_t rest_bytes = groups.bytes;
    for (size_t i = 0; i < groups.count && i < request->options.site_count; i++) {
        const struct group *group = &groups.items[i];
        printf("%11s %4s %8s block%-1s  %s\n", units_bytes(group->bytes).text,
               units_percent(group->bytes, groups.bytes).text, units_count(group->blocks).text,
               units_plural(group->blocks), group->name);
        rest_bytes -= group->bytes;
    }
    if (groups.count > request->options.site_count)
        printf("%11s %4s %17s%zu more\n", units_bytes(rest_bytes).text, units_percent(rest_bytes, groups.bytes).text,
               "", groups.count - request->options.site_count);
    putchar('\n');
}

static bool answer(struct request *request, struct error *error) {
    const struct profile *profile = &request->loaded.profile;
    struct sites *sites = &request->loaded.sites;
    struct view view;
    struct groups groups = {0};
    if (request->asks_for_groups) {
        if (!choice_view(&request->choice, profile, sites, &view, &sites->arena, error))
            return false;
        if (!view.device)
            return fail(error, "this file has no memory data");
        if (view.moment == NO_MOMENT && !grouping_needs_only_stacks(request->question.by))
            return fail(error, "the timeline no longer holds the peak's blocks: group it by site, stack or file, "
                               "choose a moment with --at, or record with a larger --max-entries");
        if (request->question.by == BY_CATEGORY && !device_is_torch(profile, view.device))
            return fail(error, "categories are those of PyTorch's tensors; make your own with --group NAME=PATTERN");
        request->question.moment = view.moment;
        groups = groups_at(profile, sites, view.device, request->question, &sites->arena);
    }
    if (request->json) {
        json_t *document = stats_json(profile, sites);
        if (request->asks_for_groups)
            json_object_set_new(document, "moment", moment_json(&view, request->question.by, groups));
        cli_print_json(document);
    } else if (request->asks_for_groups) {
        print_groups(request, &view, groups, &sites->arena);
        profile_say_warnings(profile);
    } else {
        summary_print(stdout, profile, sites, request->options);
    }
    return true;
}

static bool answer_many(struct request *request, const struct words *files, struct error *error) {
    const struct choice *choice = &request->choice;
    if (request->question.by || request->question.patterns || choice->from || choice->to || choice->range || choice->at)
        return fail(error, "a moment or a grouping is of one process; give that one's file");
    struct many many = {0};
    bool read = many_read(&many, &request->loaded, files, choice->device, error);
    if (read && request->json)
        cli_print_json(processes_json(&many.processes, many.findings));
    else if (read)
        many_print(&many);
    many_free(&many);
    return read;
}

static bool answer_files(struct request *request, const struct words *typed, struct arena *arena, struct error *error) {
    struct words files = *typed;
    bool is_many = false, answered = many_expand(&files, &is_many, arena, error);
    if (answered && !is_many && cli_load(&request->loaded, &files, error)) {
        answered = answer(request, error);
        cli_unload(&request->loaded);
    } else {
        answered = answered && (is_many || request->loaded.is_no_pair) && answer_many(request, &files, error);
    }
    return answered;
}

static int run(const struct command *command, int count, char **arguments) {
    struct request request = {0};
    struct words patterns = {0};
    const char *top = "10", *stacks = NULL, *by = NULL;
    const struct flag flags[] = {
        {"json", 0, NULL, "print every figure as JSON, in bytes and nanoseconds", &request.json},
        {"top", 0, "N", "list N sites (default: 10)", &top},
        {"stacks", 0, NULL, "show each site's largest stack", &stacks},
        {"by", 0, "KIND", "group live memory by site, stack, file, range, size or category", &by},
        {"group", 0, "NAME=PATTERN", "put stacks with a frame that matches in a group of their own", NULL, &patterns},
        CHOICE_FLAGS(&request.choice),
        SITE_FLAGS(&request.loaded),
        {0},
    };
    struct words files = cli_parse(command, flags, false, count, arguments);
    uint64_t site_count;
    if (!files.count)
        return cli_misuse(command, "which file?");
    if (!units_parse_count(top, &site_count))
        return cli_misuse(command, "--top takes a whole number, not `%s`", top);
    while (by && !text_is(by, grouping_names[request.question.by]))
        if (++request.question.by == GROUPINGS)
            return cli_misuse(command, "--by takes site, stack, file, range, size or category, not `%s`", by);
    vec_each (pattern, &patterns)
        if (!strchr(*pattern, '=') || **pattern == '=' ||
            text_printable_size(*pattern, strlen(*pattern)) < strlen(*pattern))
            return cli_misuse(command, "--group takes NAME=PATTERN, such as attention=attn.py, not `%s`", *pattern);
    const struct choice *choice = &request.choice;
    request.asks_for_groups =
        by || patterns.count || choice->device || choice->from || choice->to || choice->range || choice->at;
    request.question.patterns = patterns.items;
    request.options = (struct summary_options){.site_count = site_count, .with_stacks = stacks};

    struct error error;
    struct arena arena = {0};
    bool answered = answer_files(&request, &files, &arena, &error);
    if (answered && !request.json) {
        fputs("Next: memprof render", stdout);
        vec_each (file, &files)
            printf(" %s", words_quoted(*file, &arena));
        puts(" -o mem.html");
    }
    arena_free(&arena);
    return answered ? 0 : cli_fail(&error);
}

const struct command stats_command = {"stats", "FILE... [--json]", "Print the peak, what held it, and what is wrong.",
                                      NULL, run};
