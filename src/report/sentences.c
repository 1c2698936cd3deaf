#include "report/sentences.h"

#include "base/buffer.h"
#include "base/units.h"

enum { NAMED_RANGES = 3 };

/* Frees the buffer. */
static const char *move_to_arena(struct buffer *text, struct arena *arena) {
    const char *kept = arena_copy(arena, text->items, text->count);
    vec_free(text);
    return kept;
}

const char *moment_label(const struct device *device, int64_t time_ns, struct arena *arena) {
    if (device->unknown & UNKNOWN_TIME)
        return arena_format(arena, "entry %s", units_count((uint64_t)time_ns).text);
    return arena_format(arena, "%s", units_duration(time_ns).text);
}

static void add_innermost_ranges(struct buffer *line, const struct profile *profile, const struct device *device) {
    struct id_list ranges = profile_metadata(profile, device->peak_ranges);
    size_t first = ranges.count > NAMED_RANGES ? ranges.count - NAMED_RANGES : 0;
    for (size_t i = first; i < ranges.count; i++)
        buffer_format(line, "%s%s", i == first ? ", during " : " > ", profile_text(profile, ranges.ids[i]));
}

static void add_phase(struct buffer *line, const struct profile *profile, int64_t time_ns, struct arena *arena) {
    static const char *const names[JOB_PHASES] = {
        [JOB_FORWARD] = "the forward pass", [JOB_BACKWARD] = "the backward pass", [JOB_OPTIMIZER] = "the optimizer"};
    struct recorded_steps steps = passes_find_steps(profile, arena);
    struct job_position position = passes_position_at(profile, &steps, time_ns);
    if (position.phase == JOB_BETWEEN_PHASES)
        return;
    buffer_format(line, ", in %s", names[position.phase]);
    if (position.step)
        buffer_format(line, " of step %s", units_count(position.step).text);
}

const char *peak_headline(const struct profile *profile, const struct device *device, struct arena *arena) {
    const struct figures *figures = &device->figures;
    struct device_label label = device_label(device->kind, device->index);
    struct buffer line = {0};
    if (device->unknown & UNKNOWN_HISTORY) {
        buffer_format(&line, "%s in use on %s when the snapshot was taken", units_bytes(figures->peak_bytes).text,
                      label.text);
    } else {
        buffer_format(&line, "Peak %s on %s", units_bytes(figures->peak_bytes).text, label.text);
        if (figures->peak_bytes)
            buffer_format(&line, " at %s", moment_label(device, figures->peak_ns, arena));
    }
    add_phase(&line, profile, figures->peak_ns, arena);
    add_innermost_ranges(&line, profile, device);
    if (device->unknown & UNKNOWN_RESERVED) {
        buffer_text(&line, " (reserved unknown)");
    } else if (figures->peak_reserved_bytes != figures->peak_bytes) {
        bool is_at_same_time = figures->peak_reserved_bytes == figures->reserved_at_peak_bytes;
        buffer_format(&line, " (%s %s)", is_at_same_time ? "reserved" : "reserved up to",
                      units_bytes(figures->peak_reserved_bytes).text);
    }
    return move_to_arena(&line, arena);
}

const char *categories_sentence(struct groups categories, bool are_recorded, struct arena *arena) {
    if (!categories.count)
        return NULL;
    struct buffer line = {0};
    buffer_text(&line, are_recorded ? "Peak by role:" : "Peak by role (inferred):");
    vec_each (category, &categories)
        buffer_format(&line, " %s %s%s", category->name, units_bytes(category->bytes).text,
                      category == vec_last(&categories) ? "." : ",");
    return move_to_arena(&line, arena);
}

const char *phases_sentence(const struct phase_peaks *peaks, struct arena *arena) {
    if (!peaks->count)
        return NULL;
    struct buffer line = {0};
    buffer_text(&line, peaks->are_recorded ? "Peak by phase:" : "Peak by phase (inferred):");
    for (size_t i = 0; i < peaks->count; i++)
        buffer_format(&line, " %s %s%s", peaks->items[i].name, units_bytes(peaks->items[i].peak_bytes).text,
                      i + 1 < peaks->count ? "," : ".");
    buffer_format(&line, " Trimming the %s phase alone saves at most %s.", peaks->items[0].name,
                  units_bytes(peaks->items[0].peak_bytes - peaks->items[1].peak_bytes).text);
    return move_to_arena(&line, arena);
}
