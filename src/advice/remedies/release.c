/* Lets go of what a holder keeps for nothing: tensors that wait, and those that pile up from step to step. */
#include "advice/idle.h"
#include "analysis/findings/idle_tensors.h"
#include "base/buffer.h"
#include "base/text.h"
#include "frameworks/recognize.h"

/* For each of the run's tensors, when it would be freed. */
struct release {
    const tick *earliest, *latest;
};

static void rewrite(struct draft *draft, const void *details) {
    const struct release *release = details;
    const tick *freed = draft_is_hopeful(draft) ? release->earliest : release->latest;
    for (size_t i = 0; i < draft->run->tensors.count; i++)
        piece_free_by(&draft->pieces.items[i], freed[i]);
}

static const char *site_of(const struct run *run, const struct tensor *tensor) {
    return sites_label_of_stack(run->subject->sites, tensor->block->stack);
}

/* ---- Tensors that wait ---- */

/* What to write after `del`. A holder such as "train: logits" ends with its variable. */
static const char *variable_of(const struct run *run, const char *holder, const char *otherwise) {
    if (!holder)
        return otherwise;
    const char *name = strstr(holder, ": ") ? strstr(holder, ": ") + strlen(": ") : holder;
    size_t length = strcspn(name, "[ ");
    return length && !strchr(name, ' ') ? run_format(run, "%.*s", (int)length, name) : otherwise;
}

static void word_waiting(const struct run *run, enum waiting_cause cause, const struct idle_ticks *idle,
                         struct remedy *remedy) {
    const char *whose = "";
    if (idle->holder)
        whose = run_format(run, ", held by %s", idle->holder);
    else if (idle->largest)
        whose = run_format(run, ", from %s", site_of(run, idle->largest));
    if (cause == WAITING_GARBAGE) {
        remedy->title = idle->holder && text_starts(idle->holder, KEEPER_IS_GARBAGE)
                            ? run_format(run, "Release the %s", idle->holder)
                            : run_format(run, "Release the garbage that waits for Python's collector%s", whose);
        remedy->how = "gc.collect()  # once the objects are dropped; or break their cycle with a weakref";
        remedy->cost = "the collector's time in each step; nothing if the cycle is broken";
    } else if (cause == WAITING_CHECKPOINT) {
        remedy->title = run_format(run, "Release the checkpoint once it is loaded%s", whose);
        remedy->how = run_format(run, "torch.load(path, map_location=\"cpu\")  # or del %s after load_state_dict()",
                                 variable_of(run, idle->holder, "it"));
        if (device_kind_is_host(run->subject->device->kind))
            remedy->how = run_format(run, "del %s  # after load_state_dict()", variable_of(run, idle->holder, "state"));
    } else if (cause == WAITING_MODEL) {
        remedy->title = run_format(run, "Release the model that is never used%s", whose);
        remedy->how = run_format(run, "del %s  # before the loop; or keep it on the CPU",
                                 variable_of(run, idle->holder, "unused_model"));
    } else {
        struct idle_judge judge = idle_judge_of(run->subject);
        bool is_early = idle->largest && idle_through_backward(&judge, idle->largest->block);
        remedy->title = run_format(run, "Release each step's outputs%s", whose);
        remedy->how = run_format(run, "del %s  # %s", variable_of(run, idle->holder, "outputs"),
                                 is_early ? "once the loss is computed, before backward()" : "at the end of each step");
    }
}

static void propose_for_waiting(const struct run *run, enum waiting_cause cause, struct remedies *remedies) {
    struct idle_ticks idle = idle_ticks_of(run, cause);
    if (!idle.since || (!idle.finding && !idle.largest))
        return;
    if (!idle.finding && findings_have_leak_at(run->findings, subject_site(run->subject, idle.largest->block->stack)))
        return;
    struct release release = {idle.since, idle.since};
    struct remedy remedy = {.cost = "nothing",
                            .price = PRICE_NOTHING,
                            .rewrite = rewrite,
                            .details = run_keep(run, release),
                            .finding = idle.finding,
                            .stops_growth = cause == WAITING_GARBAGE};
    word_waiting(run, cause, &idle, &remedy);
    vec_push(remedies, remedy);
}

/* ---- Tensors that pile up ---- */

struct growth {
    bool *is_at_site;
    site_id site; /* of the most of it */
    const char *holder;
    int64_t last_ns; /* what piled up was still there then */
    bool is_of_graphs, is_one_buffer;
    const char *library_advice;    /* if it is inside a library that has a setting for it; else NULL */
    const struct leak_facts *leak; /* or NULL */
};

static tick start_of_later_step(const struct run *run, const struct loop_steps *steps, const struct tensor *tensor,
                                size_t later) {
    size_t step = steps_begun_by(steps, tensor->block->born_ns) + later - 1;
    return step < steps->count ? run_tick_at(run, steps->items[step].time_ns) : TICK_NEVER;
}

/* Each block goes at the end of its own step or, if a variable keeps the latest, of the next. In a loop whose steps are
 * not known, it goes before or after its stack makes another. */
static struct release release_of(const struct run *run, const struct growth *growth) {
    const struct subject *subject = run->subject;
    struct loop_steps steps = steps_find(subject);
    tick *earliest = arena_array(subject->arena, tick, run->tensors.count + 1);
    tick *latest = arena_array(subject->arena, tick, run->tensors.count + 1);
    tick *next_of_stack = arena_array(subject->arena, tick, subject->profile->stacks.all.count);
    tick last = run_tick_at(run, growth->last_ns);
    for (size_t i = run->tensors.count; i > 0; i--) {
        const struct tensor *tensor = &run->tensors.items[i - 1];
        stack_id stack = tensor->block->stack;
        earliest[i - 1] = latest[i - 1] = TICK_NEVER;
        if (!growth->is_at_site[subject_site(subject, stack)] || tensor->category == CATEGORY_PARAMETERS)
            continue;
        if (growth->is_one_buffer) {
            earliest[i - 1] = TICK_START;
        } else if (tensor->freed >= last && steps.count) {
            earliest[i - 1] = start_of_later_step(run, &steps, tensor, 1);
            latest[i - 1] = start_of_later_step(run, &steps, tensor, 2);
            if (earliest[i - 1] == TICK_NEVER && !run->failure)
                earliest[i - 1] = run->end;
        } else if (tensor->freed >= last && next_of_stack[stack]) {
            earliest[i - 1] = tensor->born + NUDGE;
            latest[i - 1] = next_of_stack[stack];
        }
        next_of_stack[stack] = tensor->born + NUDGE;
    }
    return (struct release){earliest, latest};
}

static const char *line_for_holder(const struct run *run, const struct growth *growth, const char *holder) {
    if (growth->library_advice)
        return run_format(run, "# %s", growth->library_advice);
    if (!run->subject->framework)
        return "free each step's blocks before the next, or allocate them once and use them again";
    bool is_graph = holder && holder != growth->holder ? text_starts(holder, KEEPER_IS_GRAPH) : growth->is_of_graphs;
    if (is_graph)
        return "result.detach()  # or result.item(): keep that, and not the result with its graph";
    if (holder && strstr(holder, "traceback"))
        return "str(error)  # keep that, and not the exception with its traceback";
    if (device_kind_is_host(run->subject->device->kind))
        return "collections.deque(maxlen=1)  # keep only the latest, or clear it in each step";
    return "tensor.detach().cpu()  # keep that, or only the latest, or clear it in each step";
}

static bool has_several_holders(const struct growth *growth) {
    return growth->leak && growth->leak->shares.count > 1;
}

/* Holders that need different lines each get theirs. */
static const char *line_for_growth(const struct run *run, const struct growth *growth) {
    const char *line = line_for_holder(run, growth, growth->holder);
    if (!has_several_holders(growth))
        return line;
    struct buffer lines = {0};
    bool differ = false;
    vec_each (share, &growth->leak->shares) {
        const char *own = line_for_holder(run, growth, share->holder);
        differ |= !text_is(own, line);
        buffer_format(&lines, "%s# For %s:\n%s", lines.count ? "\n" : "", share->holder, own);
    }
    if (differ)
        line = run_format(run, "%s", buffer_string(&lines));
    vec_free(&lines);
    return line;
}

static void propose_for_growth(const struct run *run, const struct growth *growth, struct remedies *remedies) {
    struct release release = release_of(run, growth);
    const char *holders = growth->leak ? leak_name_holders(growth->leak, run->subject->arena) : growth->holder;
    const char *title =
        holders ? run_format(run, "Release what piles up in %s", holders)
                : run_format(run, "Release what piles up from %s", sites_label(run->subject->sites, growth->site));
    vec_push(remedies, (struct remedy){.title = title,
                                       .how = line_for_growth(run, growth),
                                       .cost = "nothing, unless the program needs what it kept",
                                       .price = PRICE_NOTHING,
                                       .rewrite = rewrite,
                                       .details = run_keep(run, release),
                                       .stops_growth = true});
}

static bool *no_sites(const struct run *run) {
    return arena_array(run->subject->arena, bool, sites_count(run->subject->sites) + 1);
}

static struct growth growth_of_leak(const struct run *run, const struct finding *finding) {
    const struct leak_facts *leak = &finding->leak;
    struct growth growth = {no_sites(run),      finding->site,
                            leak->holder,       leak->piles.items[0].last_ns,
                            leak->is_of_graphs, leak->piles.items[0].is_one_buffer};
    growth.leak = leak;
    struct leak_scene scene = {.stack = leak->piles.items[0].stack};
    growth.library_advice = recognize_advice_on_leak(run->subject->profile, NULL, &scene);
    vec_each (pile, &leak->piles) {
        growth.is_at_site[pile->site] = true;
        growth.last_ns = LESSER(growth.last_ns, pile->last_ns);
    }
    return growth;
}

static bool has_no_grad(const struct remedies *remedies) {
    vec_each (remedy, remedies)
        if (text_is(remedy->kind, "no_grad") && remedy->stops_growth)
            return true;
    return false;
}

void propose_release(const struct run *run, struct remedies *remedies) {
    /* Graphs that nothing uses need not be made at all. What keeps them, and their outputs, is the same mistake. */
    bool has_unused_graphs = has_no_grad(remedies);
    propose_for_waiting(run, WAITING_GARBAGE, remedies);
    propose_for_waiting(run, WAITING_CHECKPOINT, remedies);
    propose_for_waiting(run, WAITING_MODEL, remedies);
    if (!idle_finding(run, WAITING_GRAPH))
        propose_for_waiting(run, WAITING_OUTPUTS, remedies);
    size_t leaks = 0;
    vec_each (finding, run->findings) {
        if (finding->kind != FINDING_LEAK || (finding->leak.is_of_graphs && has_unused_graphs) || ++leaks > MOST_NAMED)
            continue;
        struct growth growth = growth_of_leak(run, finding);
        propose_for_growth(run, &growth, remedies);
    }
    /* A failure can come after too few steps for a leak to be found. */
    const struct failure_growth *seen = run->failure ? &run->failure->evidence.change.growth : NULL;
    if (seen && run->failure->cause == CAUSE_GROWTH && !seen->is_leak && !seen->is_kv_cache && seen->site != NO_SITE &&
        !(seen->is_graph && has_unused_graphs)) {
        struct growth growth = {no_sites(run), seen->site, seen->holder, run->failure->failure->time_ns,
                                seen->is_graph};
        growth.is_at_site[seen->site] = true;
        vec_each (tensor, &run->tensors)
            if (seen->is_graph && tensor->is_saved && tensor_is_of_data(tensor))
                growth.is_at_site[subject_site(run->subject, tensor->block->stack)] = true;
        propose_for_growth(run, &growth, remedies);
    }
}
