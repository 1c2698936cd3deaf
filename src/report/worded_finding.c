#include "report/worded_finding.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "base/vec.h"
#include "report/fields.h"

void worded_add_evidence(struct worded_finding *finding, struct arena *arena, const char *format, ...) {
    if (finding->evidence_count == MOST_EVIDENCE)
        return;
    va_list arguments;
    va_start(arguments, format);
    char *line;
    if (vasprintf(&line, format, arguments) < 0)
        out_of_memory();
    va_end(arguments);
    finding->evidence[finding->evidence_count++] = arena_copy(arena, line, strlen(line));
    free(line);
}

void worded_insist(struct worded_finding *finding) {
    finding->essential_evidence |= 1U << (finding->evidence_count - 1);
}

static void copy_text(const char **text, struct arena *arena) {
    if (*text)
        *text = arena_copy(arena, *text, strlen(*text));
}

static void copy_remedies(struct worded_remedies *remedies, struct arena *arena) {
    if (remedies->count)
        remedies->items = arena_copy(arena, remedies->items, remedies->count * sizeof *remedies->items);
    vec_each (remedy, remedies) {
        copy_text(&remedy->title, arena);
        copy_text(&remedy->outcome, arena);
        copy_text(&remedy->how, arena);
    }
}

struct worded_finding worded_copy(const struct worded_finding *finding, struct arena *arena) {
    struct worded_finding copy = *finding;
    struct way_out *way_out = &copy.way_out;
    const char **texts[] = {&copy.title,          &copy.site,  &copy.holder,         &copy.advice,
                            &copy.closing,        &copy.cause, &way_out->plan_title, &way_out->fit_purpose,
                            &way_out->fit_command};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        copy_text(texts[i], arena);
    for (size_t i = 0; i < copy.evidence_count; i++)
        copy_text(&copy.evidence[i], arena);
    copy_remedies(&way_out->best, arena);
    copy_remedies(&way_out->plan, arena);
    return copy;
}

bool worded_is_fatal(const struct worded_finding *finding) {
    return finding->verdict && !finding->was_survived;
}

static void put_lines(json_t *list, const char *lines) {
    for (const char *line = lines; line && *line; line += strcspn(line, "\n") + 1)
        json_array_append_new(list, json_stringn(line, strcspn(line, "\n")));
}

json_t *worded_json(struct worded_findings findings) {
    json_t *list = json_array();
    vec_each (finding, &findings) {
        json_t *object = list_add_object(list);
        field_text(object, "kind", finding->kind);
        field_text(object, "title", finding->title);
        field_number(object, "bytes", finding->bytes);
        field_text(object, "site", finding->site);
        field_text(object, "holder", finding->holder);
        if (finding->verdict)
            field_text(object, "verdict", finding->verdict);
        if (finding->cause)
            field_text(object, "cause", finding->cause);
        if (finding->needed_bytes)
            field_number(object, "needed_bytes", finding->needed_bytes);
        if (finding->verdict)
            field_truth(object, "was_survived", finding->was_survived);
        if (finding->bytes_per_step)
            field_number(object, "bytes_per_step", finding->bytes_per_step);
        if (finding->steps_left)
            field_number(object, "steps_left", finding->steps_left);
        json_t *evidence = field_list(object, "evidence");
        for (size_t i = 0; i < finding->evidence_count; i++)
            list_add_text(evidence, finding->evidence[i]);
        field_text(object, "advice", finding->advice);
        if (finding->verdict)
            put_lines(field_list(object, "next_steps"), finding->closing);
    }
    return list;
}
