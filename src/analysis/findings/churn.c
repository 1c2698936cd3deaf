/* Sites that go to the driver for memory and give it back, again and again. */
#include "analysis/findings/findings.h"
#include "base/numbers.h"
#include "base/units.h"
#include "profile/history.h"

enum { LEAST_CALLS = 100, LEAST_TURNOVER = 10, LEAST_TIME_PERCENT = 1, LEAST_REFILLS = 20 };

struct traffic {
    uint64_t calls, driver_ns, bytes, live_blocks, most_blocks;
    uint64_t refills, released_bytes; /* of segments that this site gave back */
    bool is_pooled;
};

static void follow_history(struct subject subject, struct traffic *of_site) {
    const struct device *device = subject.device;
    struct traffic *emptier = NULL;
    vec_each (block, &device->blocks) {
        struct traffic *traffic = &of_site[subject.sites->of_stack[block->stack]];
        traffic->is_pooled |= !(block->flags & MEMORY_PLAIN);
        traffic->most_blocks = traffic->live_blocks += block_is_live(block, 0);
    }
    vec_each (event, &device->events) {
        if (event->kind == EVENT_ALLOC || event->kind == EVENT_FREE) {
            struct traffic *traffic = &of_site[subject.sites->of_stack[device->blocks.items[event->subject].stack]];
            traffic->live_blocks += event->kind == EVENT_ALLOC ? 1 : UINT64_MAX;
            traffic->most_blocks = GREATER(traffic->most_blocks, traffic->live_blocks);
        } else if (event->kind == EVENT_SEGMENT_FREE &&
                   !(device->segments.items[event->subject].flags & MEMORY_SAMPLED)) {
            emptier = &of_site[subject.sites->of_stack[event->stack]];
            emptier->released_bytes += device->segments.items[event->subject].size_bytes;
        } else if (event->kind == EVENT_SEGMENT_ALLOC && emptier) {
            emptier->refills++;
            emptier = NULL;
        }
    }
}

static struct finding of_blocks(struct subject subject, const char *site, const struct traffic *traffic) {
    struct finding finding = {"churn",
                              arena_format(subject.arena, "%s allocates and frees at the driver %s times", site,
                                           units_count(traffic->calls).text),
                              "allocate once and reuse the buffer, or take it from a pool such as cudaMallocAsync's",
                              .site = site, .bytes = traffic->bytes / traffic->calls};
    finding_add_evidence(&finding, subject.arena, "Those calls took %s, %s of the run, for blocks of %s on average.",
                         units_duration((int64_t)traffic->driver_ns).text,
                         units_percent(traffic->driver_ns, (uint64_t)subject.profile->end_ns).text,
                         units_bytes(finding.bytes).text);
    return finding;
}

static struct finding of_segments(struct subject subject, const char *site, const struct traffic *traffic,
                                  uint64_t driver_ns) {
    struct finding finding = {"churn",
                              arena_format(subject.arena, "The cache is emptied at %s and filled again %s times", site,
                                           units_count(traffic->refills).text),
                              "take empty_cache() out of the loop; if there is none, the device is nearly full",
                              .site = site, .bytes = traffic->released_bytes / traffic->refills};
    finding_add_evidence(&finding, subject.arena, "Each time %s went back to the driver, on average.",
                         units_bytes(finding.bytes).text);
    if (driver_ns)
        finding_add_evidence(&finding, subject.arena, "The run spent %s in the driver's memory calls.",
                             units_duration((int64_t)driver_ns).text);
    return finding;
}

void find_churn(struct subject subject, struct findings *findings) {
    struct traffic *of_site = xcalloc(sites_count(subject.sites), sizeof *of_site);
    uint64_t driver_ns = 0;
    follow_history(subject, of_site);
    vec_each (holder, &subject.device->holders) {
        struct traffic *traffic = &of_site[subject.sites->of_stack[holder->stack]];
        traffic->calls += holder->driver_calls;
        traffic->driver_ns += holder->driver_ns;
        traffic->bytes += holder->allocated_bytes;
        traffic->most_blocks = GREATER(traffic->most_blocks, holder->peak_blocks);
        traffic->is_pooled |= holder->allocs != holder->driver_calls;
        driver_ns += holder->driver_ns;
    }
    for (site_id site = 0; site < sites_count(subject.sites); site++) {
        const struct traffic *traffic = &of_site[site];
        if (traffic->refills >= LEAST_REFILLS)
            vec_push(findings, of_segments(subject, sites_label(subject.sites, site), traffic, driver_ns));
        else if (!traffic->is_pooled && traffic->calls >= LEAST_CALLS &&
                 traffic->calls >= LEAST_TURNOVER * traffic->most_blocks &&
                 traffic->driver_ns > (uint64_t)subject.profile->end_ns / 100 * LEAST_TIME_PERCENT)
            vec_push(findings, of_blocks(subject, sites_label(subject.sites, site), traffic));
    }
    free(of_site);
}
