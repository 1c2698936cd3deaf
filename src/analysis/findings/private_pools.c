#include "analysis/findings/private_pools.h"

#include "profile/pools.h"

static struct private_idle sum_idle(const struct subject *subject, const struct layout *layout, uint64_t side_stream,
                                    text_id own_pool) {
    struct private_idle idle = {0};
    struct map bytes_by_pool = {0};
    uint64_t largest_bytes = 0;
    vec_each (laid, &layout->segments) {
        text_id pool = laid->segment.pool;
        bool may_be_own = pool == own_pool || (side_stream && laid->segment.stream == side_stream);
        if (may_be_own || !segment_idle_bytes(laid) || !pool_is_private(subject->profile, pool))
            continue;
        idle.bytes += segment_idle_bytes(laid);
        uint64_t pool_bytes = map_get(&bytes_by_pool, pool) + segment_idle_bytes(laid);
        map_put(&bytes_by_pool, pool, pool_bytes);
        if (pool_bytes > largest_bytes) {
            largest_bytes = pool_bytes;
            idle.largest_pool = pool;
        }
    }
    idle.pool_count = bytes_by_pool.count;
    map_free(&bytes_by_pool);
    return idle;
}

struct private_idle private_idle_in(const struct subject *subject, const struct layout *layout, uint64_t side_stream) {
    return sum_idle(subject, layout, side_stream, 0);
}

struct private_idle private_idle_outside(const struct subject *subject, const struct layout *layout, text_id own_pool) {
    return sum_idle(subject, layout, 0, own_pool);
}

site_id private_pool_site(const struct subject *subject, const struct layout *layout, text_id pool) {
    const struct laid_segment *emptiest = NULL;
    vec_each (laid, &layout->segments)
        if (laid->segment.pool == pool && (!emptiest || segment_idle_bytes(laid) > segment_idle_bytes(emptiest)))
            emptiest = laid;
    return emptiest && emptiest->segment.stack ? subject_site(subject, emptiest->segment.stack) : NO_SITE;
}
