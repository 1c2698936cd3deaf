#include "import/torch/known_runs.h"

#include "format/pickle.h"

enum { RUNS_FOR_CONTEXT = 8, CONTEXTS = 4096, MOST_TOTAL_BYTES = 16 << 20 };

struct candidate {
    uint32_t size; /* 0 if there is none */
    uint32_t run;
};

void known_runs_init(struct known_runs *runs) {
    *runs = (struct known_runs){.table = xcalloc((size_t)CONTEXTS * RUNS_FOR_CONTEXT, sizeof *runs->table)};
}

void known_runs_free(struct known_runs *runs) {
    intern_free(&runs->bytes);
    vec_free(&runs->stacks);
    free(runs->table);
}

/* RUNS_FOR_CONTEXT of them, with the latest first. */
static struct candidate *candidates_of(struct known_runs *runs) {
    return &runs->table[runs->context % CONTEXTS * RUNS_FOR_CONTEXT];
}

/* Puts the run first among the candidates, in place of the one at `index`, and moves on to the next context. */
static void follow(struct known_runs *runs, struct candidate taken, size_t index) {
    struct candidate *candidates = candidates_of(runs);
    for (size_t i = 0; i <= index; i++) {
        struct candidate moved = candidates[i];
        candidates[i] = taken;
        taken = moved;
    }
    uint32_t run = candidates[0].run;
    runs->context = hash_step(runs->last_run, (uint64_t)run << 32);
    runs->last_run = run;
}

struct known_run known_runs_take(struct known_runs *runs, const char *bytes, size_t size) {
    const struct candidate *candidates = candidates_of(runs);
    for (size_t i = 0; i < RUNS_FOR_CONTEXT && candidates[i].size; i++) {
        struct candidate each = candidates[i];
        /* A run of another length seldom ends at this opcode, so most are passed over without reading their bytes. */
        if (each.size > size || bytes[each.size - 1] != OP_APPENDS)
            continue;
        if (memcmp(bytes, runs->bytes.all.items[each.run].bytes, each.size) == 0) {
            follow(runs, each, i);
            return (struct known_run){each.size, runs->stacks.items[each.run]};
        }
    }
    return (struct known_run){0};
}

void known_runs_add(struct known_runs *runs, const char *bytes, size_t size, stack_id stack) {
    /* Starting afresh bounds the memory, and suits a job that has moved on to other code. */
    if (runs->total_bytes > MOST_TOTAL_BYTES) {
        known_runs_free(runs);
        known_runs_init(runs);
    }
    uint32_t run = intern(&runs->bytes, bytes, size);
    if (run == runs->stacks.count) {
        vec_push(&runs->stacks, stack);
        runs->total_bytes += size;
    }
    runs->stacks.items[run] = stack;
    follow(runs, (struct candidate){(uint32_t)size, run}, RUNS_FOR_CONTEXT - 1);
}
