/* The settings of PyTorch's allocator, and the model's bookkeeping. tests/e2e/test_allocator_model.py holds the model
 * to PyTorch itself. */
#include "builder.h"

#include "analysis/replay/allocator.h"

static struct allocator_settings parsed(const char *text) {
    struct allocator_settings settings = {0};
    struct error error;
    assert_row(text, allocator_settings_parse(&settings, text, &error));
    return settings;
}

TEST(a_setting_that_the_model_lacks_drops_no_other) {
    struct allocator_settings settings = {0};
    struct error error;
    const char *text = "expandable_segments_reserve_by_class:[a:0.5,b:2G],max_split_size_mb:128,novel:1,"
                       "garbage_collection_threshold:2,per_process_memory_fraction:0.25";
    assert_false(allocator_settings_parse(&settings, text, &error));
    assert_non_null(strstr(error.text, "not `expandable_segments_reserve_by_class`"));
    assert_int_equal(settings.max_split_bytes, 128 * MIB);
    assert_true(settings.collection_threshold == 0);
    assert_true(settings.memory_fraction == 0.25);
}

TEST(settings_that_move_no_block_are_accepted) {
    struct allocator_settings defaults = {0};
    struct allocator_settings settings =
        parsed("backend:native, pinned_num_register_threads : 8,release_lock_on_hipmalloc:True,"
               "per_process_memory_fraction:1.0,large_segment_size_mb:20");
    assert_true(allocator_settings_are_same(&settings, &defaults));
}

/* The table is that of a snapshot which PyTorch 2.16 wrote under this text. */
TEST(a_list_of_divisions_leaves_the_classes_between_its_items_alone) {
    static const uint64_t expected[SIZE_CLASSES] = {2, 2, 2, 0, 0, 0, 8, 4, 4, 4, 4, 4, 4, 4, 4, 4};
    struct allocator_settings settings = parsed("roundup_power2_divisions:[4:2, 64:8, >:4],expandable_segments:True");
    assert_memory_equal(settings.divisions, expected, sizeof expected);
    assert_true(settings.expandable);
    assert_int_equal(allocator_block_bytes(&settings, 5 * MIB), 6 * MIB);
    assert_int_equal(allocator_block_bytes(&settings, 9 * MIB + 1), 9 * MIB + 512);
    assert_int_equal(allocator_block_bytes(&settings, 65 * MIB), 72 * MIB);
}

TEST(the_size_of_large_segments_bounds_two_settings_wherever_it_stands) {
    struct allocator_settings settings = parsed("max_split_size_mb:12,large_segment_size_mb:12");
    assert_int_equal(allocator_max_rounding_bytes(&settings), 12 * MIB);
    struct error error;
    assert_false(allocator_settings_parse(&settings, "large_segment_size_mb:64", &error));
}

TEST(wrong_values_are_named) {
    static const char *const texts[] = {
        "roundup_power2_divisions:3",
        "roundup_power2_divisions:[3:4]",
        "roundup_power2_divisions:[4:2",
        "roundup_power2_divisions:[4]",
        "garbage_collection_threshold:nan",
        "garbage_collection_threshold:1",
        "per_process_memory_fraction:0",
        "large_segment_size_mb:10",
        "max_non_split_rounding_mb:19",
        "expandable_segments:perhaps",
        "expandable_segments",
    };
    each_row (text, texts) {
        struct allocator_settings settings = {0};
        struct error error;
        assert_row(*text, !allocator_settings_parse(&settings, *text, &error));
        const char *colon = strchr(*text, ':');
        assert_row(*text, strstr(error.text, colon ? colon + 1 : *text));
    }
}

TEST(written_changes_turn_one_set_of_settings_into_another) {
    static const char *const texts[] = {
        "",
        "expandable_segments:True,max_split_size_mb:512,garbage_collection_threshold:0.65",
        "large_segment_size_mb:48,max_non_split_rounding_mb:100,per_process_memory_fraction:0.3",
        "roundup_power2_divisions:[256:1,1024:4,>:8]",
    };
    each_row (first, texts) {
        each_row (second, texts) {
            struct allocator_settings from = parsed(*first);
            struct allocator_settings to = parsed(*second);
            struct buffer text = {0};
            buffer_text(&text, *first);
            allocator_settings_write_changes(&text, &from, &to);
            struct allocator_settings read_back = parsed(buffer_string(&text));
            assert_true(allocator_settings_are_same(&read_back, &to));
            assert_int_equal(allocator_settings_are_same(&from, &to), first == second);
            vec_free(&text);
        }
    }
}

/* As PyTorch searches: from each gap in turn, and from the hole before it. */
static const struct chunk *place_by_walking(const struct chunk *first, uint64_t size_bytes) {
    for (const struct chunk *gap = first; gap; gap = gap->after) {
        if (gap->state != CHUNK_GAP)
            continue;
        const struct chunk *start = gap->before && gap->before->state == CHUNK_HOLE ? gap->before : gap;
        uint64_t room_bytes = 0;
        for (const struct chunk *at = start; at && at->state != CHUNK_USED; at = at->after)
            room_bytes += at->size_bytes;
        if (room_bytes >= size_bytes)
            return start;
    }
    return NULL;
}

TEST(the_place_to_expand_is_the_lowest_that_is_long_enough) {
    uint64_t seed = 5;
    struct allocator allocator = {.settings.expandable = true};
    heap_init(&allocator.heap, true);
    const struct chunk *first = allocator_take(&allocator, (struct allocation){.size_bytes = 2 * MIB});
    struct chunk *live[64] = {0};
    for (int turn = 0; turn < 20000; turn++) {
        struct chunk **slot = &live[random_below(&seed, COUNT_OF(live))];
        uint64_t size_bytes = 2 * MIB + random_below(&seed, 150 * MIB);
        if (*slot) {
            heap_give(&allocator.heap, *slot);
            *slot = NULL;
        } else {
            *slot = allocator_take(&allocator, (struct allocation){.size_bytes = size_bytes});
        }
        if (random_below(&seed, 20) == 0)
            heap_release_idle(&allocator.heap);
        assert_ptr_equal(heap_place_to_expand(first->bin, size_bytes), place_by_walking(first, size_bytes));
        uint64_t mapped_bytes = 0;
        for (const struct chunk *at = first; at; at = at->after)
            if (at->state != CHUNK_GAP)
                mapped_bytes += at->size_bytes;
        assert_int_equal(allocator.heap.reserved_bytes, mapped_bytes);
    }
    heap_free(&allocator.heap);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_setting_that_the_model_lacks_drops_no_other),
        cmocka_unit_test(settings_that_move_no_block_are_accepted),
        cmocka_unit_test(a_list_of_divisions_leaves_the_classes_between_its_items_alone),
        cmocka_unit_test(the_size_of_large_segments_bounds_two_settings_wherever_it_stands),
        cmocka_unit_test(wrong_values_are_named),
        cmocka_unit_test(written_changes_turn_one_set_of_settings_into_another),
        cmocka_unit_test(the_place_to_expand_is_the_lowest_that_is_long_enough),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
