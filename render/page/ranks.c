#include "render/page/ranks.h"

#include <math.h>

#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"
#include "render/page/answer.h"
#include "report/fields.h"

/* An outline is drawn in a box of 100 by 100, whose top is the process's own peak. */
enum { OUTLINE_COLUMNS = 50, BOX = 100 };
/* With more processes than this, their tiles are too small for words. */
enum { MOST_NAMED_TILES = 16 };

void ranks_put_outline(json_t *process, const struct page_device *device) {
    if (!device->report)
        return;
    const struct bands *bands = &device->view.bands;
    struct steps steps = timeline_steps(bands, device->whole, &device->folds, OUTLINE_COLUMNS);
    double peak_bytes = (double)GREATER(device->view.device->figures.peak_bytes, 1);
    struct buffer path = {0};
    buffer_format(&path, "M0 %d", BOX);
    vec_each (step, &steps) {
        uint64_t bytes = 0;
        for (size_t band = 0; band < bands->count; band++)
            bytes += step->bytes[band];
        buffer_format(&path, "H%.0fV%.0f", step->x * BOX, BOX * (1 - fmin((double)bytes / peak_bytes, 1)));
    }
    buffer_format(&path, "H%dV%dZ", BOX, BOX);
    field_text(process, "outline", buffer_string(&path));
    vec_free(&path);
    vec_free(&steps);
}

static const char *state_of(const struct job_report *job, const struct process *process) {
    if (process->failures)
        return "failed";
    bool stands_apart = process == job->extremes.highest && extremes_stand_apart(job->extremes);
    return stands_apart || job->files.items[process->file].findings.count ? "troubled" : "";
}

static void add_tile(json_t *tiles, const struct job_report *job, const struct process *process, const json_t *values,
                     uint64_t highest_bytes) {
    struct arena arena = {0};
    uint64_t peak_bytes = process->footprint.peak_bytes;
    const struct worded_findings *findings = &job->files.items[process->file].findings;
    const char *label = job_process_label(job, process, &arena);
    json_t *tile = list_add_object(tiles);
    json_object_set(tile, "view", json_object_get(values, "shown"));
    json_object_set(tile, "outline", json_object_get(values, "outline"));
    field_text(tile, "label", label);
    field_text(tile, "number", text_starts(label, "rank ") ? label + strlen("rank ") : "");
    field_text(tile, "peak", units_bytes(peak_bytes).text);
    field_number(tile, "bytes", peak_bytes);
    field_text(tile, "state", state_of(job, process));
    field_text(tile, "finding", findings->count ? findings->items[0].title : "");
    field_number(tile, "percent", (uint64_t)(100 * ((double)peak_bytes / (double)highest_bytes)));
    arena_free(&arena);
}

void ranks_fill(json_t *row, const struct job_report *job, const json_t *processes) {
    struct arena arena = {0};
    uint64_t highest_bytes = 1;
    size_t failed = 0, count = job->processes.count;
    vec_each (process, &job->processes) {
        highest_bytes = GREATER(highest_bytes, process->footprint.peak_bytes);
        if (process->failures)
            failed++;
    }
    field_text(row, "title",
               arena_format(&arena, "%s process%s%s", units_count(count).text, count == 1 ? "" : "es",
                            failed ? arena_format(&arena, ", %zu out of memory", failed) : ""));
    field_text(row, "crowded", count > MOST_NAMED_TILES ? "crowded" : "");
    json_t *tiles = field_list(row, "tiles");
    for (size_t i = 0; i < count; i++)
        add_tile(tiles, job, &job->processes.items[i], json_array_get(processes, i), highest_bytes);
    if (job->findings.count) {
        json_t *further = list_add_object(field_list(row, "further"));
        field_text(
            further, "title",
            arena_format(&arena, "%zu finding%s in all", job->findings.count, units_plural(job->findings.count)));
        json_t *list = field_list(further, "findings");
        vec_each (finding, &job->findings)
            answer_add_finding(list, finding);
    }
    arena_free(&arena);
}
