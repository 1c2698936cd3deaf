#include "report/worded_finding.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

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

void worded_print(FILE *stream, struct worded_findings findings) {
    for (size_t i = 0; i < findings.count && i < SHOWN_FINDINGS; i++) {
        const struct worded_finding *finding = &findings.items[i];
        fprintf(stream, "%s\n", finding->title);
        for (size_t line = 0; line < finding->evidence_count; line++)
            fprintf(stream, "  %s\n", finding->evidence[line]);
        fprintf(stream, "  Try: %s\n", finding->advice);
        for (const char *line = finding->closing; line && *line; line += strcspn(line, "\n") + 1)
            fprintf(stream, "  %.*s\n", (int)strcspn(line, "\n"), line);
        fputc('\n', stream);
    }
    if (findings.count > SHOWN_FINDINGS)
        fprintf(stream, "`memprof stats --json` lists %zu smaller findings.\n\n", findings.count - SHOWN_FINDINGS);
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
            field_text(object, "next_steps", finding->closing);
    }
    return list;
}
