/* Plays a device's history once through the model. */
#pragma once

#include "analysis/naming/sites.h"
#include "analysis/replay/allocator.h"
#include "analysis/replay/survey.h"

/* What no file states. Each is tried both ways, and the way that reproduces the recording better is kept. */
struct guesses {
    bool prefers_older;     /* see struct heap */
    bool has_limit;         /* a memory fraction was set, without which no garbage is collected */
    bool filled_device;     /* so its size, which bounds an expandable segment, is about the most that was reserved */
    bool trusts_doubtful;   /* doubtful shortages were real */
    bool has_unsplit_pools; /* the private pools that never split a segment were made with no_split=True */
};

enum room_rule {
    ROOM_AS_RECORDED, /* the driver refuses where it did in the recording */
    ROOM_IF_POSSIBLE, /* the allocator tries to stay within the room, and takes more where it must */
    ROOM_OR_FAIL,     /* and the requests that failed in the recording must now succeed */
};

struct script {
    const struct survey *survey;
    struct guesses guesses;
    struct allocator_settings settings;
    bool has_other_settings; /* so the recorded segments would not have been made, and their addresses mean nothing */
    struct room room;
    enum room_rule rule;
    bool is_hopeful; /* about private pools: what the file leaves open is taken in the way that needs least memory */
    const struct sites *sites;
    const bool *is_left_out; /* for each site, or NULL */
};

struct replay {
    uint64_t peak_bytes, peak_reserved_bytes;
    uint64_t peak_held_bytes;  /* without the blocks that only wait for another stream */
    uint64_t peak_given_bytes; /* the same, but each at the size that it was given, as PyTorch counts its peak */
    uint64_t allocs, same_addresses;
    const struct event *refused; /* the request that did not fit, if one did not */
    bool fits;
};

struct replay player_play(const struct script *script);
