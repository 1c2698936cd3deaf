/* What is wrong with a run, as facts. src/report/ puts them in words, and the manual's guides give each rule. */
#pragma once

#include "analysis/failure/verdict.h"
#include "analysis/findings/leak_facts.h"
#include "analysis/findings/waiting.h"
#include "analysis/subject.h"

enum finding_kind {
    FINDING_OUT_OF_MEMORY,
    FINDING_RESERVED,
    FINDING_LEAK,
    FINDING_CHURN,
    FINDING_WAITING,
    FINDING_KINDS
};

enum { MOST_NAMED = 3 };

/* The segments that the fewest bytes keep from being given back, the emptiest first. */
struct pins {
    struct pin {
        uint64_t segment_bytes, held_bytes;
        size_t blocks;
        site_id site; /* of the largest block */
    } items[MOST_NAMED];
    size_t count;
};

/* The sites that held the most, largest first. */
struct top_sites {
    struct site_bytes {
        site_id site;
        uint64_t bytes;
    } items[MOST_NAMED];
    size_t count;
};

/* What private pools hold and do not use. No other pool can have it, and emptying the cache does not free it. */
struct private_idle {
    uint64_t bytes;
    size_t pool_count;
    text_id largest_pool;
    bool is_the_cause;
};

struct out_of_memory_facts {
    const struct failure *failure; /* the last */
    enum failure_verdict verdict;
    enum failure_cause cause;
    struct failure_evidence evidence;
    struct failure_bulk bulk;
    enum job_phase phase;
    size_t step; /* from 1; 0 if it was not recorded */
    size_t finished_steps;
    bool is_first_pass, was_survived;
    bool is_of_one_loop; /* most of what was live is many blocks from the line that failed */
    bool gains_from_expandable_segments;
    const char *holder; /* or NULL */
    struct private_idle private_idle;
    struct top_sites sites;
    struct pins pins;
};

enum reserved_cause {
    RESERVED_BY_CACHE, /* free segments that later requests could not use */
    RESERVED_BY_PINS,
    RESERVED_BY_STREAMS,
    RESERVED_BY_PRIVATE_POOL,
};

struct reserved_facts {
    enum reserved_cause cause;
    uint64_t segments_taken; /* by the finding's site, where it is blamed for taking the most; else 0 */
    bool knows_layout;       /* at the reserved peak; the members below need that */
    /* The size of wholly free segment that holds the most; a count of 0 if those do not matter. */
    uint64_t free_segment_bytes, free_segment_count;
    uint64_t grown_bytes; /* of the last new segment, if the free ones were too small for it; else 0 */
    struct pins pins, pins_at_end;
    struct private_idle private_idle;
};

enum refill_cause { REFILL_ASKED_FOR, REFILL_FOR_ROOM, REFILL_UNEXPLAINED };

struct churn_facts {
    enum refill_cause cause;
    bool is_of_segments;           /* a pool is emptied and filled again; else a site's own blocks come and go */
    const struct framework *owner; /* of that pool, or NULL */
    uint64_t times, driver_ns;
};

struct finding {
    enum finding_kind kind;
    site_id site;   /* to blame, or NO_SITE */
    uint64_t bytes; /* at stake */
    union {
        struct out_of_memory_facts out_of_memory;
        struct reserved_facts reserved;
        struct leak_facts leak;
        struct churn_facts churn;
        struct waiting_facts waiting;
    };
};

struct findings {
    struct finding *items;
    size_t count, capacity;
    bool could_not_look[FINDING_KINDS]; /* findings_of sets it */
};

static inline bool findings_have_leak_at(const struct findings *findings, site_id site) {
    vec_each (finding, findings)
        if (finding->kind == FINDING_LEAK && leak_is_at(&finding->leak, site))
            return true;
    return false;
}

/* Adds the findings of its own kind. False if the run is such that it could not look. */
typedef bool finder(const struct subject *subject, struct findings *findings);
finder find_out_of_memory, find_reserved, find_leaks, find_churn, find_waiting;
