#include "unit.h"

#include "base/clock.h"
#include "base/clock_bridge.h"
#include "base/map.h"
#include "base/numbers.h"
#include "base/ordered.h"
#include "base/units.h"
#include "format/series.h"
#include "frameworks/cpp_names.h"
#include "profile/reserve.h"

TEST(map_agrees_with_an_array_through_puts_and_takes) {
    enum { KEYS = 3000 };
    static uint64_t model[KEYS];
    struct map map = {0};
    uint64_t seed = 1;
    for (uint64_t step = 1; step < 200000; step++) {
        uint64_t key = random_below(&seed, KEYS);
        assert_int_equal(map_get(&map, key << 12), model[key]);
        if (random_below(&seed, 2)) {
            map_put(&map, key << 12, model[key] = step);
        } else {
            assert_int_equal(map_take(&map, key << 12), model[key]);
            model[key] = 0;
        }
    }
    map_free(&map);
}

TEST(ordered_map_finds_the_same_neighbours_as_a_scan) {
    enum { KEYS = 1500 };
    static uint64_t model[KEYS];
    struct ordered map = {0};
    uint64_t seed = 2;
    for (uint64_t step = 1; step < 50000; step++) {
        int64_t key = (int64_t)random_below(&seed, KEYS), below = key, above = key;
        while (below >= 0 && !model[below])
            below--;
        while (above < KEYS && !model[above])
            above++;
        assert_int_equal(ordered_at_or_below(&map, (uint64_t)key).value, below >= 0 ? model[below] : 0);
        assert_int_equal(ordered_at_or_above(&map, (uint64_t)key).value, above < KEYS ? model[above] : 0);
        if (random_below(&seed, 2)) {
            model[key] = step;
            assert_true(ordered_try_put(&map, (uint64_t)key, step));
        } else {
            assert_int_equal(ordered_take(&map, (uint64_t)key), model[key]);
            model[key] = 0;
        }
    }
    ordered_free(&map);
}

TEST(sizes_print_in_binary_units_and_never_round_up_to_1024) {
    assert_string_equal(units_bytes(1023).text, "1023 B");
    assert_string_equal(units_bytes(1536).text, "1.50 KiB");
    assert_string_equal(units_bytes(MIB - 1).text, "1.00 MiB");
    assert_string_equal(units_bytes(7013335044).text, "6.53 GiB");
    assert_string_equal(units_count(1234567).text, "1,234,567");
    assert_string_equal(units_percent(999, 1000).text, "99%");
    assert_string_equal(units_duration(1204000000).text, "1.204 s");
}

TEST(sizes_parse_as_people_type_them) {
    static const struct {
        const char *text;
        uint64_t bytes;
    } good[] = {{"8GiB", 8 * GIB},     {"8 gb", 8000000000}, {"512M", 512 * MIB},
                {"1.5G", 3 * GIB / 2}, {"100", 100},         {"7 B", 7}};
    uint64_t bytes;
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        assert_true(units_parse_bytes(good[i].text, &bytes));
        assert_int_equal(bytes, good[i].bytes);
    }
    static const char *const bad[] = {"", "G", "-1G", "1.2.3M", "8 gigs", "1,5G", "99999999999999999999999"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(units_parse_bytes(bad[i], &bytes));
}

TEST(series_keeps_each_buckets_true_maximum_as_it_doubles) {
    enum { BUCKETS = 16, TIMES = 5000 };
    static uint64_t highest_at[TIMES];
    uint64_t buckets[BUCKETS] = {0}, level = 0, seed = 7;
    struct series_clock clock = {0};
    for (uint64_t time = 0; time < TIMES; time++) {
        highest_at[time] = level;
        if (random_below(&seed, 90) && time + 1 < TIMES)
            continue;
        clock = series_advance(clock, buckets, BUCKETS, SERIES_HIGHEST, level, time);
        level = random_below(&seed, 1000);
        buckets[clock.last] = GREATER(buckets[clock.last], level);
        highest_at[time] = GREATER(highest_at[time], level);
    }
    uint64_t expected[BUCKETS] = {0};
    for (uint64_t time = 0; time < TIMES; time++)
        expected[time >> clock.shift] = GREATER(expected[time >> clock.shift], highest_at[time]);
    assert_memory_equal(buckets, expected, (clock.last + 1) * sizeof *buckets);
}

TEST(unmapping_the_middle_of_segments_leaves_their_ends) {
    struct reserve reserve = {0};
    reserve_add(&reserve, (struct segment){.address = 200, .size_bytes = 100});
    reserve_add(&reserve, (struct segment){.address = 100, .size_bytes = 100});
    reserve_remove(&reserve, 150, 70);
    assert_int_equal(reserve_find(&reserve, 149)->size_bytes, 50);
    assert_null(reserve_find(&reserve, 150));
    assert_int_equal(reserve_find(&reserve, 220)->size_bytes, 80);
    reserve_free(&reserve);
}

TEST(a_reserve_holds_what_a_table_of_every_address_does) {
    enum { ADDRESSES = 400, CHANGES = 3000 };
    uint64_t streams[ADDRESSES] = {0}, seed = 11; /* 0 where nothing is mapped */
    struct reserve reserve = {0};
    for (uint64_t change = 1; change <= CHANGES; change++) {
        uint64_t address = random_below(&seed, ADDRESSES - 20), size = 1 + random_below(&seed, 20);
        uint64_t stream = random_below(&seed, 3) ? change : 0;
        reserve_remove(&reserve, address, size);
        if (stream)
            reserve_add(&reserve, (struct segment){.address = address, .size_bytes = size, .stream = stream});
        for (uint64_t at = address; at < address + size; at++)
            streams[at] = stream;
        struct segment_list list = reserve_list(&reserve);
        for (uint64_t at = change % 7; at < ADDRESSES; at += 7) {
            const struct segment *found = reserve_find(&reserve, at), *listed = segment_list_find(&list, at);
            assert_int_equal(found ? found->stream : 0, streams[at]);
            assert_int_equal(listed ? listed->stream : 0, streams[at]);
        }
        vec_free(&list);
    }
    reserve_free(&reserve);
}

TEST(cpp_names_lose_return_types_templates_and_parameters) {
    static const char *const cases[][2] = {
        {"main", "main"},
        {"void ns::Pool<float, std::vector<int> >::grow<3>(unsigned long) const", "ns::Pool::grow"},
        {"(anonymous namespace)::load(char const*)", "load"},
        {"std::vector<int> const& make<int>(int) [clone .cold]", "make"},
        {"Grid::operator()(int, int) const", "Grid::operator()"},
        {"Grid::operator<<(int)", "Grid::operator<<"},
        {"run()::{lambda(int)#1}::operator()(int) const", "run::{lambda#1}::operator()"},
    };
    struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(cpp_short_name(cases[i][0], &arena), cases[i][1]);
    arena_free(&arena);
}

TEST(text_from_files_becomes_printable_utf8) {
    struct profile profile;
    profile_init(&profile);
    assert_string_equal(profile_text(&profile, profile_add_text(&profile, "é\x1b[1m\xff\n")), "é␛[1m�␊");
    profile_free(&profile);
}

static uint64_t other_clock_ahead_ns;

static uint64_t read_other_clock(void) {
    return clock_now_ns() + other_clock_ahead_ns;
}

TEST(times_from_before_and_after_the_other_clock_was_set_both_convert) {
    const int64_t steps_ns[] = {0, 3600 * NS_PER_S, -3600 * NS_PER_S, NS_PER_S, -NS_PER_S};
    for (size_t i = 0; i < COUNT_OF(steps_ns); i++) {
        struct clock_bridge bridge = {0};
        other_clock_ahead_ns = UINT64_C(1700000000) * NS_PER_S;
        clock_bridge_read(&bridge, read_other_clock);
        uint64_t ours_ns = clock_now_ns(), before_ns = ours_ns + other_clock_ahead_ns;
        other_clock_ahead_ns += (uint64_t)steps_ns[i];
        uint64_t after_ns = ours_ns + other_clock_ahead_ns;
        clock_bridge_read(&bridge, read_other_clock);
        assert_in_range(clock_bridge_convert(&bridge, before_ns), ours_ns - NS_PER_MS, ours_ns + NS_PER_MS);
        assert_in_range(clock_bridge_convert(&bridge, after_ns), ours_ns - NS_PER_MS, ours_ns + NS_PER_MS);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(map_agrees_with_an_array_through_puts_and_takes),
        cmocka_unit_test(ordered_map_finds_the_same_neighbours_as_a_scan),
        cmocka_unit_test(sizes_print_in_binary_units_and_never_round_up_to_1024),
        cmocka_unit_test(sizes_parse_as_people_type_them),
        cmocka_unit_test(series_keeps_each_buckets_true_maximum_as_it_doubles),
        cmocka_unit_test(unmapping_the_middle_of_segments_leaves_their_ends),
        cmocka_unit_test(a_reserve_holds_what_a_table_of_every_address_does),
        cmocka_unit_test(cpp_names_lose_return_types_templates_and_parameters),
        cmocka_unit_test(text_from_files_becomes_printable_utf8),
        cmocka_unit_test(times_from_before_and_after_the_other_clock_was_set_both_convert),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
