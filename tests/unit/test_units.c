/* The command's side of the cases that tests/viewer/units.test.js also runs. */
#include "unit.h"

#include <jansson.h>
#include <math.h>

#include "base/units.h"
#include "profile/layout.h"
#include "render/charts/ticks.h"

static json_t *cases;

static void check_each(const char *name, void (*check)(const json_t *row)) {
    const json_t *rows = json_object_get(cases, name);
    assert_true(json_array_size(rows) > 0);
    for (size_t i = 0; i < json_array_size(rows); i++)
        check(json_array_get(rows, i));
}

static int64_t number_at(const json_t *row, size_t column) {
    return json_integer_value(json_array_get(row, column));
}

static const char *text_at(const json_t *row, size_t column) {
    return json_string_value(json_array_get(row, column));
}

static void check_bytes(const json_t *row) {
    assert_string_equal(units_bytes(number_at(row, 0)).text, text_at(row, 1));
}

static void check_duration(const json_t *row) {
    assert_string_equal(units_duration(number_at(row, 0)).text, text_at(row, 1));
}

static void check_count(const json_t *row) {
    uint64_t count = number_at(row, 0);
    char with_noun[64];
    snprintf(with_noun, sizeof with_noun, "%s block%s", units_count(count).text, units_plural(count));
    assert_string_equal(units_count(count).text, text_at(row, 1));
    assert_string_equal(with_noun, text_at(row, 2));
}

static void check_percent(const json_t *row) {
    assert_string_equal(units_percent(number_at(row, 0), number_at(row, 1)).text, text_at(row, 2));
}

static void check_typed_size(const json_t *row) {
    uint64_t bytes = 0;
    bool is_size = !json_is_null(json_array_get(row, 1));
    assert_int_equal(units_parse_bytes(text_at(row, 0), &bytes), is_size);
    assert_int_equal(bytes, number_at(row, 1));
}

static void check_byte_ticks(const json_t *row) {
    struct ticks ticks = ticks_of_bytes((double)number_at(row, 0), (double)number_at(row, 1));
    assert_int_equal(llround(ticks_spacing(ticks)), number_at(row, 2));
    assert_string_equal(ticks_bytes_label(ticks, number_at(row, 3)).text, text_at(row, 4));
}

static void check_time_ticks(const json_t *row) {
    struct ticks ticks = ticks_of_time((double)number_at(row, 0), (double)number_at(row, 1));
    assert_int_equal(llround(ticks_spacing(ticks)), number_at(row, 2));
    assert_string_equal(ticks_time_label(ticks, number_at(row, 3)).text, text_at(row, 4));
}

static void check_pinned(const json_t *row) {
    struct laid_segment laid = {.segment = {.size_bytes = number_at(row, 0), .flags = number_at(row, 3)},
                                .held_bytes = number_at(row, 1),
                                .block_count = number_at(row, 2)};
    assert_int_equal(segment_is_pinned(&laid), json_is_true(json_array_get(row, 4)));
}

TEST(numbers_print_as_on_the_page) {
    check_each("bytes", check_bytes);
    check_each("durations", check_duration);
    check_each("counts", check_count);
    check_each("percents", check_percent);
}

TEST(sizes_parse_as_in_the_pages_search) {
    check_each("typed_sizes", check_typed_size);
}

TEST(axes_have_the_pages_ticks) {
    check_each("byte_ticks", check_byte_ticks);
    check_each("time_ticks", check_time_ticks);
}

TEST(segments_are_pinned_as_on_the_pages_map) {
    check_each("pinned_segments", check_pinned);
}

int main(void) {
    json_error_t error;
    cases = json_load_file("tests/fixtures/units.json", 0, &error);
    if (!cases) {
        fprintf(stderr, "%s; run this from the top of the tree\n", error.text);
        return 1;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_print_as_on_the_page),
        cmocka_unit_test(sizes_parse_as_in_the_pages_search),
        cmocka_unit_test(axes_have_the_pages_ticks),
        cmocka_unit_test(segments_are_pinned_as_on_the_pages_map),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    json_decref(cases);
    return failures;
}
