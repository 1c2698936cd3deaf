#include "report/unchecked.h"

#include "base/buffer.h"
#include "profile/coverage.h"
#include "report/fields.h"
#include "report/gaps.h"
#include "report/wording.h"

/* Why a finder could not look in a history that lacks nothing. */
static struct history_gap usual_reason(enum finding_kind kind) {
    if (kind == FINDING_LEAK)
        return (struct history_gap){"the run has too few steps that can be told apart",
                                    "record more steps, with a range named `step` around each"};
    return (struct history_gap){"the file does not have what that needs", "run the whole job under `memprof record`"};
}

struct unchecked unchecked_of(const struct subject *subject, const struct findings *findings) {
    struct unchecked unchecked = {0};
    struct history_gap gap = history_gap_of(subject->profile, subject->device, subject->arena);
    struct history_gap said = {0};
    struct buffer troubles = {0};
    for (enum finding_kind kind = 0; kind < FINDING_KINDS; kind++) {
        if (!findings->could_not_look[kind])
            continue;
        /* What shows a leak outlasts the ring. */
        bool is_for_gap = gap.reason && !(kind == FINDING_LEAK && subject->device->records.count &&
                                          !coverage_is_windowed(subject->profile));
        struct history_gap why = is_for_gap ? gap : usual_reason(kind);
        unchecked.items[unchecked.count++] = (struct unchecked_kind){finding_kind_name(kind), why.reason, why.remedy};
        /* The finder of reserved memory declines only where much is unused. */
        if (is_for_gap || kind == FINDING_RESERVED) {
            buffer_format(&troubles, "%s%s", troubles.count ? ", " : "", finding_kind_trouble(kind));
            said = why;
        }
    }
    if (said.reason)
        unchecked.sentence = arena_format(subject->arena, "Not looked for on %s: %s. That is because %s; to look, %s.",
                                          device_label(subject->device->kind, subject->device->index).text,
                                          buffer_string(&troubles), said.reason, said.remedy);
    vec_free(&troubles);
    return unchecked;
}

json_t *unchecked_json(const struct unchecked *unchecked) {
    json_t *list = json_array();
    for (size_t i = 0; i < unchecked->count; i++) {
        json_t *object = list_add_object(list);
        field_text(object, "kind", unchecked->items[i].kind);
        field_text(object, "reason", unchecked->items[i].reason);
        field_text(object, "remedy", unchecked->items[i].remedy);
    }
    return list;
}
