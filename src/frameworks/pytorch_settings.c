#include "frameworks/pytorch_settings.h"

#include <stdlib.h>
#include <strings.h>

#include "base/text.h"
#include "base/units.h"
#include "profile/pools.h"

/* PyTorch takes any larger number too. This one is beyond every request, and cannot overflow. */
#define MOST_MEGABYTES (UINT64_C(1) << 31)
#define MOST_DIVISIONS (UINT64_C(1) << 32)
#define SEPARATORS ", \t\n"

static bool is_power_of_two(uint64_t number) {
    return __builtin_popcountll(number) == 1;
}

size_t allocator_size_class(uint64_t size_bytes) {
    size_t size_class = 0;
    while (size_class + 1 < SIZE_CLASSES && size_bytes >= (2 * MIB << size_class))
        size_class++;
    return size_class;
}

/* Each of the next functions reads one key's value, and changes nothing if the value is wrong. */
static bool read_expandable(struct allocator_settings *settings, const char *value) {
    bool is_on = strcasecmp(value, "true") == 0;
    if (!is_on && strcasecmp(value, "false") != 0)
        return false;
    settings->expandable = is_on;
    return true;
}

static bool read_megabytes(const char *value, uint64_t least, uint64_t *bytes) {
    uint64_t megabytes;
    if (!units_parse_count(value, &megabytes) || megabytes < least)
        return false;
    *bytes = LESSER(megabytes, MOST_MEGABYTES) * MIB;
    return true;
}

static bool read_large_segment(struct allocator_settings *settings, const char *value) {
    return read_megabytes(value, 11, &settings->large_segment_bytes);
}

static bool read_max_split(struct allocator_settings *settings, const char *value) {
    /* PyTorch has no way to write "no limit", but a snapshot's parsed settings must be able to take one back. */
    if (text_is(value, "none")) {
        settings->max_split_bytes = 0;
        return true;
    }
    return read_megabytes(value, allocator_large_segment_bytes(settings) / MIB, &settings->max_split_bytes);
}

static bool read_max_rounding(struct allocator_settings *settings, const char *value) {
    return read_megabytes(value, allocator_large_segment_bytes(settings) / MIB, &settings->max_rounding_bytes);
}

static bool read_share(const char *value, double *share) {
    char *rest;
    *share = strtod(value, &rest);
    return rest != value && !*rest && *share >= 0 && *share <= 1;
}

static bool read_threshold(struct allocator_settings *settings, const char *value) {
    double share;
    if (!read_share(value, &share) || share == 1)
        return false;
    settings->collection_threshold = share;
    return true;
}

static bool read_fraction(struct allocator_settings *settings, const char *value) {
    double share;
    if (!read_share(value, &share) || share == 0)
        return false;
    settings->memory_fraction = share < 1 ? share : 0;
    return true;
}

static bool read_division_count(const char *text, uint64_t *count) {
    return units_parse_count(text, count) && *count <= MOST_DIVISIONS && (*count == 0 || is_power_of_two(*count));
}

static void fill_classes(uint64_t *divisions, size_t first, size_t past, uint64_t count) {
    for (size_t size_class = first; size_class < past; size_class++)
        divisions[size_class] = count;
}

/* In `256:1,1024:4,>:8`, each item sets the one class that starts at so many MiB. The first also sets all below it,
 * and `>` all above the item before it. PyTorch leaves the classes between two items unrounded. */
static bool read_division_list(char *items, uint64_t *divisions) {
    size_t last_class = 0;
    bool is_first = true;
    for (char *item = strsep(&items, ","); item; item = strsep(&items, ",")) {
        if (!*item)
            continue;
        const char *boundary = strsep(&item, ":");
        uint64_t megabytes;
        uint64_t count;
        if (!item || !read_division_count(item, &count))
            return false;
        if (text_is(boundary, ">")) {
            fill_classes(divisions, last_class + 1, SIZE_CLASSES, count);
            continue;
        }
        if (!units_parse_count(boundary, &megabytes) || !is_power_of_two(megabytes))
            return false;
        last_class = allocator_size_class(LESSER(megabytes, MOST_MEGABYTES) * MIB);
        fill_classes(divisions, is_first ? 0 : last_class, last_class + 1, count);
        is_first = false;
    }
    return true;
}

static bool read_divisions(struct allocator_settings *settings, const char *value) {
    uint64_t count;
    if (read_division_count(value, &count)) {
        fill_classes(settings->divisions, 0, SIZE_CLASSES, count);
        return true;
    }
    if (!text_starts(value, "[") || !text_ends(value, "]"))
        return false;
    struct buffer items = {0};
    buffer_add(&items, value + 1, strlen(value) - 2);
    uint64_t divisions[SIZE_CLASSES] = {0};
    bool is_read = read_division_list(buffer_string(&items), divisions);
    vec_free(&items);
    if (is_read)
        memcpy(settings->divisions, divisions, sizeof divisions);
    return is_read;
}

#define LARGE_SEGMENT_KEY "large_segment_size_mb"
#define FROM_LARGE_SEGMENT "a whole number from " LARGE_SEGMENT_KEY " up, so from 20 by default"

static const struct {
    const char *key, *takes;
    bool (*read)(struct allocator_settings *settings, const char *value);
} modelled_keys[] = {
    {"expandable_segments", "True or False", read_expandable},
    {"max_split_size_mb", FROM_LARGE_SEGMENT, read_max_split},
    {"max_non_split_rounding_mb", FROM_LARGE_SEGMENT, read_max_rounding},
    {LARGE_SEGMENT_KEY, "a whole number from 11 up", read_large_segment},
    {"roundup_power2_divisions", "a power of two, or a list of them such as [256:4,512:2,>:1]", read_divisions},
    {"garbage_collection_threshold", "a number from 0 to below 1", read_threshold},
    {"per_process_memory_fraction", "a number above 0, up to 1", read_fraction},
};

struct setting {
    struct buffer key, value;
};

/* These leave every block of the device where it would be without them. When a graph's capture may use a block again
 * shows in the history, as the moment at which its free completes. */
static bool changes_nothing(const char *key, const char *value) {
    static const char *const prefixes[] = {"pinned_", "release_lock_on_", "graph_capture_record_stream_reuse", NULL};
    return text_starts_any(key, prefixes) || (text_is(key, "backend") && text_is(value, "native")) ||
           (text_is(key, "throw_on_cudamalloc_oom") && strcasecmp(value, "false") == 0);
}

static bool apply(struct allocator_settings *settings, struct setting *setting, struct error *error) {
    const char *key = buffer_string(&setting->key);
    const char *value = buffer_string(&setting->value);
    if (!*key || !*value)
        return fail(error, "a setting is written as in expandable_segments:True, not `%s%s`", key, value);
    for (size_t i = 0; i < COUNT_OF(modelled_keys); i++) {
        if (!text_is(key, modelled_keys[i].key))
            continue;
        if (!modelled_keys[i].read(settings, value))
            return fail(error, "%s takes %s, not `%s`", key, modelled_keys[i].takes, value);
        return true;
    }
    if (text_is(key, "expandable_reservation_size") && units_parse_count(value, &settings->reservation_bytes))
        return true;
    if (changes_nothing(key, value))
        return true;
    struct buffer keys = {0};
    for (size_t i = 0; i < COUNT_OF(modelled_keys); i++)
        buffer_format(&keys, "%s, ", modelled_keys[i].key);
    error_set(error, "the model has %sbut not `%s`", buffer_string(&keys), key);
    vec_free(&keys);
    return false;
}

/* Reads the setting that `text` starts with, and gives what follows it. */
static const char *scan_setting(const char *text, struct setting *setting) {
    setting->key.count = 0;
    setting->value.count = 0;
    size_t key_size = strcspn(text, ":=" SEPARATORS);
    buffer_add(&setting->key, text, key_size);
    text += key_size;
    text += strspn(text, " \t");
    if (*text != ':' && *text != '=')
        return text;
    text++;
    text += strspn(text, " \t");
    const char *end = text + strcspn(text, *text == '[' ? "]" : SEPARATORS);
    if (*end == ']')
        end++;
    for (; text < end; text++)
        if (!strchr(" \t\n", *text))
            buffer_add(&setting->value, text, 1);
    return end;
}

/* Applies either the size of large segments alone, or everything. */
static bool apply_all(struct allocator_settings *settings, const char *text, bool only_large_segment,
                      struct error *error) {
    struct setting setting = {0};
    struct error later_error;
    bool is_good = true;
    for (text += strspn(text, SEPARATORS); *text; text += strspn(text, SEPARATORS)) {
        text = scan_setting(text, &setting);
        if (only_large_segment && !text_is(buffer_string(&setting.key), LARGE_SEGMENT_KEY))
            continue;
        if (!apply(settings, &setting, is_good ? error : &later_error))
            is_good = false;
    }
    vec_free(&setting.key);
    vec_free(&setting.value);
    return is_good;
}

bool allocator_settings_parse(struct allocator_settings *settings, const char *text, struct error *error) {
    /* As in PyTorch, the size of large segments is read first, since it bounds two other settings. */
    apply_all(settings, text, true, error);
    if (!apply_all(settings, text, false, error))
        return false;
    uint64_t large_bytes = allocator_large_segment_bytes(settings);
    bool splits_too_little = settings->max_split_bytes && settings->max_split_bytes < large_bytes;
    if (splits_too_little || allocator_max_rounding_bytes(settings) < large_bytes)
        return fail(error, LARGE_SEGMENT_KEY " may not exceed max_split_size_mb or max_non_split_rounding_mb");
    return true;
}

static void write_key(struct buffer *text, const char *key) {
    buffer_format(text, "%s%s:", text->count ? "," : "", key);
}

static void write_megabytes(struct buffer *text, const char *key, uint64_t from_bytes, uint64_t to_bytes) {
    if (from_bytes == to_bytes)
        return;
    write_key(text, key);
    if (to_bytes)
        buffer_format(text, "%llu", (unsigned long long)(to_bytes / MIB));
    else
        buffer_text(text, "none");
}

static void write_share(struct buffer *text, const char *key, double share) {
    write_key(text, key);
    buffer_format(text, "%.15g", share);
}

void allocator_settings_write_changes(struct buffer *text, const struct allocator_settings *from,
                                      const struct allocator_settings *to) {
    if (from->expandable != to->expandable) {
        write_key(text, "expandable_segments");
        buffer_text(text, to->expandable ? "True" : "False");
    }
    write_megabytes(text, LARGE_SEGMENT_KEY, allocator_large_segment_bytes(from), allocator_large_segment_bytes(to));
    write_megabytes(text, "max_split_size_mb", from->max_split_bytes, to->max_split_bytes);
    write_megabytes(text, "max_non_split_rounding_mb", allocator_max_rounding_bytes(from),
                    allocator_max_rounding_bytes(to));
    if (memcmp(from->divisions, to->divisions, sizeof to->divisions) != 0) {
        write_key(text, "roundup_power2_divisions");
        for (unsigned size_class = 0; size_class < SIZE_CLASSES; size_class++)
            buffer_format(text, "%s%u:%llu", size_class ? "," : "[", 1U << size_class,
                          (unsigned long long)to->divisions[size_class]);
        buffer_text(text, "]");
    }
    if (from->collection_threshold != to->collection_threshold)
        write_share(text, "garbage_collection_threshold", to->collection_threshold);
    if (from->memory_fraction != to->memory_fraction)
        write_share(text, "per_process_memory_fraction", to->memory_fraction > 0 ? to->memory_fraction : 1);
}

bool allocator_settings_are_same(const struct allocator_settings *one, const struct allocator_settings *other) {
    struct buffer changes = {0};
    allocator_settings_write_changes(&changes, one, other);
    bool are_same = changes.count == 0;
    vec_free(&changes);
    return are_same;
}

static bool is_real_segment(const struct device *device, const struct segment *segment) {
    return !(segment->flags & MEMORY_SAMPLED) && pool_of_segment(device, segment)->model == MODEL_PYTORCH_CACHING;
}

/* Not every platform has expandable segments, and not every source has the settings. */
static void see_whether_expandable(const struct profile *profile, const struct device *device,
                                   struct allocator_settings *settings) {
    vec_each (segment, &device->segments) {
        if (!is_real_segment(device, segment))
            continue;
        if (segment->flags & MEMORY_MAPPED) {
            settings->expandable = true;
            return;
        }
        if (!segment->at_start && !pool_is_private(profile, segment->pool))
            settings->expandable = false;
    }
}

/* This size stays in force when a program sets other settings later, though a snapshot then has only their text. It
 * shows in the segment that is made for a request of a few MiB. */
static void see_large_segment(const struct device *device, struct allocator_settings *settings) {
    for (size_t i = 1; i < device->events.count; i++) {
        const struct event *event = &device->events.items[i];
        if (event->kind != EVENT_ALLOC || event[-1].kind != EVENT_SEGMENT_ALLOC)
            continue;
        const struct block *block = &device->blocks.items[event->subject];
        const struct segment *segment = &device->segments.items[event[-1].subject];
        bool shares_a_segment = block->size_bytes > MIB && block->size_bytes <= 8 * MIB;
        bool is_plausible = segment->size_bytes > 10 * MIB && segment->size_bytes % MIB == 0;
        if (shares_a_segment && is_plausible && block->address == segment->address &&
            is_real_segment(device, segment)) {
            settings->large_segment_bytes = segment->size_bytes;
            return;
        }
    }
}

bool allocator_settings_of(const struct profile *profile, const struct device *device,
                           struct allocator_settings *settings, struct error *error) {
    *settings = (struct allocator_settings){0};
    const struct pool *pool = pools_with_model(device);
    if (!pool)
        return true;
    bool are_all_known = allocator_settings_parse(settings, profile_text(profile, pool->settings), error);
    see_whether_expandable(profile, device, settings);
    if (!settings->large_segment_bytes && !settings->expandable)
        see_large_segment(device, settings);
    return are_all_known;
}

struct allocator_settings allocator_settings_at(const struct profile *profile, const struct device *device,
                                                int64_t time_ns) {
    struct allocator_settings settings;
    struct error ignored;
    allocator_settings_of(profile, device, &settings, &ignored);
    size_t changes = vec_count_up_to(&device->settings_changes, time_ns, time_ns);
    if (changes && changes < device->settings_changes.count) {
        settings = (struct allocator_settings){0};
        allocator_settings_parse(&settings, profile_text(profile, device->settings_changes.items[changes - 1].settings),
                                 &ignored);
    }
    return settings;
}
