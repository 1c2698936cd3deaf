#include "cli/record_end.h"

#include <errno.h>
#include <unistd.h>

#include "analysis/usage/peak.h"
#include "base/say.h"
#include "cli/written.h"
#include "launch/drafts.h"
#include "launch/keeper.h"
#include "launch/nothing.h"
#include "launch/output_name.h"
#include "launch/program.h"
#include "report/screenful.h"
#include "report/sentences.h"

enum { SURVIVORS_NAMED = 5, MOST_FILES_IN_COMMAND = 8 };

static void print_line(const struct profile *profile, const char *path, struct arena *arena) {
    const struct device *device = device_to_show(profile);
    say("%s: %s%s%s%s", path, device ? peak_headline(profile, device, arena) : "no memory was allocated",
        device && device->figures.failures ? "; ran out of memory" : "", profile->ending ? "; it " : "",
        profile_text(profile, profile->ending));
    profile_say_warnings(profile);
}

/* Where a command that compares the files would be too long to read, it is one that draws the fullest. */
static void print_next_step(const struct words *paths, const char *fullest_path, struct arena *arena) {
    const char *command = paths->count > 1 && paths->count <= MOST_FILES_IN_COMMAND
                              ? arena_format(arena, "memprof stats %s", words_joined(paths, arena))
                              : arena_format(arena, "memprof render %s -o mem.html", words_quoted(fullest_path, arena));
    struct terminal terminal = terminal_of(stderr);
    next_step_print(&terminal, (struct next_step){.command = command});
}

/* Each of many processes gets a line. A lone one, or the first that ran out of memory, gets the summary, which comes
 * last so that it stays on the screen. */
static void seal_and_print(struct sealing *sealing, struct arena *arena) {
    struct words paths = {0};
    struct profile summarized;
    const char *summarized_path = NULL, *fullest_path = NULL;
    uint64_t fullest_bytes = 0;
    vec_each (spool, &sealing->spools) {
        struct profile profile;
        const char *path = spool->is_due ? seal_spool(sealing, spool, &profile, arena) : NULL;
        if (!path)
            continue;
        vec_push(&paths, path);
        const struct device *device = device_to_show(&profile);
        uint64_t peak_bytes = device ? device->figures.peak_bytes : 0;
        if (!fullest_path || peak_bytes > fullest_bytes) {
            fullest_path = path;
            fullest_bytes = peak_bytes;
        }
        if (!summarized_path && (sealing->spools.count == 1 || (device && device->figures.failures))) {
            summarized = profile;
            summarized_path = path;
        } else {
            print_line(&profile, path, arena);
            profile_free(&profile);
        }
    }
    if (summarized_path) {
        written_summarize(&summarized, summarized_path);
        profile_free(&summarized);
    } else if (fullest_path) {
        print_next_step(&paths, fullest_path, arena);
    }
    vec_free(&paths);
}

static void name_survivors(const struct sealing *sealing, const struct survivors *survivors, struct arena *arena) {
    struct map has_spool = {0};
    vec_each (spool, &sealing->spools) {
        if (spool->is_due)
            continue;
        map_put(&has_spool, spool->outer_pid, 1);
        struct process_status status = program_status(spool->outer_pid);
        const char *path = output_name(sealing->output, &sealing->spools, spool, arena);
        if (status.runs)
            say("process %u (%s) is still running and being recorded; %s will be written when it ends",
                spool->outer_pid, status.name, path);
        else
            say("process %u has just ended; %s will be written in a moment", spool->outer_pid, path);
    }
    size_t idle_count = 0;
    vec_each (pid, survivors) {
        if (map_get(&has_spool, *pid) || !program_still_runs(*pid))
            continue;
        idle_count++;
        if (idle_count <= SURVIVORS_NAMED)
            say("process %u (%s) is still running and being recorded; if it uses a device, its snapshot will be "
                "written when it ends",
                *pid, program_status(*pid).name);
    }
    if (idle_count > SURVIVORS_NAMED)
        say("so are %zu more", idle_count - SURVIVORS_NAMED);
    map_free(&has_spool);
}

bool record_finish(struct sealing *sealing, struct words program) {
    struct run *run = sealing->run;
    struct survivors survivors = survivors_find(run);
    /* When a container's first process ends, all the others are killed. */
    bool can_wait = getpid() != 1 && seal_can_write_later(sealing->output);
    size_t waited_for = seal_list_spools(sealing, can_wait, &run->arena);
    bool waits = can_wait && (waited_for || survivors.count);
    if (sealing->spools.count) {
        vec_each (warning, &run->mailbox.warnings)
            say("warning: %s", *warning);
        seal_and_print(sealing, &run->arena);
    } else if (waits) {
        nothing_explain_so_far(program, sealing->child, &run->mailbox);
    } else {
        nothing_explain(program, sealing->child, &run->mailbox, sealing->output);
    }

    if (waits)
        drafts_before_leaving(sealing);
    bool has_keeper = waits && keeper_start(sealing, &survivors);
    if (has_keeper)
        name_survivors(sealing, &survivors, &run->arena);
    else if (waits)
        say("cannot stay for the processes that still run: %s. Their spools are in %s.", strerror(errno), run->folder);
    else if (survivors.count)
        say("warning: what process %u (%s) does from now on is not recorded, since memprof cannot write %s later",
            survivors.items[0], program_status(survivors.items[0]).name, sealing->output);
    vec_free(&survivors);
    return has_keeper;
}
