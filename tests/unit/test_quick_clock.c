/* The quick clock, against made-up counters whose true time is known. */
#include "unit.h"

#include "base/quick_clock.h"

struct outcome {
    uint64_t worst_ns, true_readings;
};

enum { EVENTS = 400000, GAP_NS = 300 };

/* The counter runs at 2.5 GHz. Every `upset_period` events, the thread loses the processor between its two readings. */
static struct outcome run_clock(uint64_t upset_period, uint64_t upset_ns) {
    struct quick_clock clock = {0};
    struct outcome outcome = {0};
    uint64_t true_ns = 77 * NS_PER_S;
    for (uint64_t event = 1; event <= EVENTS; event++) {
        true_ns += GAP_NS;
        uint64_t told_ns = quick_clock_at(&clock, true_ns * 5 / 2);
        if (told_ns) {
            outcome.worst_ns = GREATER(outcome.worst_ns, GREATER(told_ns, true_ns) - LESSER(told_ns, true_ns));
            continue;
        }
        uint64_t read_ns = true_ns;
        outcome.true_readings++;
        if (upset_period && outcome.true_readings % upset_period == 0)
            true_ns += upset_ns;
        quick_clock_correct(&clock, (struct quick_reading){true_ns * 5 / 2, read_ns});
    }
    return outcome;
}

TEST(a_steady_counter_spares_most_true_readings) {
    struct outcome outcome = run_clock(0, 0);
    assert_in_range(outcome.worst_ns, 0, 2);
    /* The first 10 ms of 120 go to measuring the rate. */
    assert_in_range(outcome.true_readings, EVENTS / 13, EVENTS / 10);
}

TEST(a_pause_between_the_two_readings_does_not_mislead_it) {
    for (uint64_t upset_ns = 50; upset_ns < 100 * NS_PER_MS; upset_ns *= 3)
        for (uint64_t period = 3; period < 300; period *= 3)
            assert_in_range(run_clock(period, upset_ns).worst_ns, 0, 400);
}

TEST(a_counter_that_stands_or_goes_back_is_not_used) {
    for (uint64_t step_back = 0; step_back < 2; step_back++) {
        struct quick_clock clock = {0};
        for (uint64_t event = 1; event < EVENTS; event++) {
            uint64_t ticks = UINT64_C(10) * EVENTS - event * step_back;
            assert_int_equal(quick_clock_at(&clock, ticks), 0);
            quick_clock_correct(&clock, (struct quick_reading){ticks, event * GAP_NS});
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_steady_counter_spares_most_true_readings),
        cmocka_unit_test(a_pause_between_the_two_readings_does_not_mislead_it),
        cmocka_unit_test(a_counter_that_stands_or_goes_back_is_not_used),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
