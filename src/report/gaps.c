#include "report/gaps.h"

#include "base/units.h"

/* A ring of this many takes 640 MB. */
enum { MOST_ENTRIES_WORTH_ADVISING = 10000000 };

const char *shortfall_text(const struct profile *profile, enum shortfall shortfall, struct arena *arena) {
    switch (shortfall) {
    case SHORTFALL_NONE:
        break;
    case SHORTFALL_OUT_OF_MEMORY:
        return "the run ended at an out-of-memory error";
    case SHORTFALL_ENDING:
        return arena_format(arena, "the program %s", profile_text(profile, profile->ending));
    case SHORTFALL_WINDOW:
        return "only a window of the run was traced";
    case SHORTFALL_LATE_START:
        return "what was allocated before memprof attached is not counted";
    }
    return NULL;
}

struct history_gap history_gap_of(const struct profile *profile, const struct device *device, struct arena *arena) {
    if (device->unknown & UNKNOWN_HISTORY)
        return (struct history_gap){"the file has only the final state", "run the job under `memprof record`"};
    if (coverage_is_windowed(profile))
        return (struct history_gap){shortfall_text(profile, SHORTFALL_WINDOW, arena), "record with no window"};
    if (!profile->dropped_entries)
        return (struct history_gap){0};
    if (!profile->kept_entries)
        return (struct history_gap){"the file has no timeline", "record it again, with its allocations"};
    uint64_t all_entries = profile->kept_entries + profile->dropped_entries;
    /* The next run may have a few more entries than this one. */
    uint64_t enough_entries = all_entries + all_entries / 10;
    return (struct history_gap){
        arena_format(arena, "the timeline holds only the last %s of %s entries",
                     units_count(profile->kept_entries).text, units_count(all_entries).text),
        enough_entries <= MOST_ENTRIES_WORTH_ADVISING
            ? arena_format(arena, "record with --max-entries %llu", (unsigned long long)enough_entries)
            : "record a shorter run, or raise --max-entries"};
}
