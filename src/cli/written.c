#include "cli/written.h"

#include "base/say.h"
#include "base/words.h"
#include "report/summary.h"

void written_summarize(const struct profile *profile, const char *path) {
    struct arena arena = {0};
    struct sites sites;
    sites_build(&sites, profile, NULL);
    say("wrote %s%s%s\n", path, profile->ending ? "; the program " : "", profile_text(profile, profile->ending));
    struct report report = report_of(profile, &sites, &arena);
    const char *quoted = words_quoted(path, &arena);
    struct screenful_options screen = {.verbose_command = arena_format(&arena, "memprof stats %s --verbose", quoted),
                                       .next_command = arena_format(&arena, "memprof render %s -o mem.html", quoted)};
    struct terminal terminal = terminal_of(stderr);
    summary_print(&terminal, &report, (struct summary_options){.screen = screen, .omits_ending = true});
    sites_free(&sites);
    arena_free(&arena);
}
