#include "report/wording.h"

#include "report/findings/writer.h"

/* The names are those of JSON's `kind`. */
static const struct {
    const char *name;
    void (*word)(struct writer *writer);
    const char *trouble; /* what its finder looks for, if the name does not say */
} kinds[FINDING_KINDS] = {
    [FINDING_OUT_OF_MEMORY] = {"out_of_memory", word_out_of_memory},
    [FINDING_RESERVED] = {"reserved", word_reserved, "why so much was reserved and unused"},
    [FINDING_LEAK] = {"leak", word_leak, "leaks"},
    [FINDING_CHURN] = {"churn", word_churn},
    [FINDING_WAITING] = {"waiting", word_waiting, "memory that is kept longer than it is needed"},
};

const char *finding_kind_name(enum finding_kind kind) {
    return kinds[kind].name;
}

const char *finding_kind_trouble(enum finding_kind kind) {
    return kinds[kind].trouble ? kinds[kind].trouble : kinds[kind].name;
}

struct worded_finding word_finding(const struct subject *subject, const struct finding *finding, struct arena *arena) {
    struct writer writer = {.subject = subject, .finding = finding, .arena = arena};
    writer.words.kind = kinds[finding->kind].name;
    writer.words.bytes = finding->bytes;
    writer.words.identity = hash_step(1, finding->kind);
    if (finding->site != NO_SITE) {
        writer.words.site = arena_format(arena, "%s", site_label(&writer, finding->site));
        writer.words.identity =
            hash_step(writer.words.identity, site_key_hash(sites_key(subject->sites, finding->site)));
    }
    kinds[finding->kind].word(&writer);
    return writer.words;
}
