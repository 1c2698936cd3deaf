/* When the end of a step is worth a walk. */
#include "base/numbers.h"
#include "capture/backends/torch/growth.h"
#include "tests/unit/unit.h"

struct outcome {
    unsigned walks, growth_walks, first_growth_step;
};

static struct outcome play(unsigned steps, struct growth_level (*level_at)(unsigned step)) {
    struct growth growth = {0};
    struct outcome outcome = {0};
    for (unsigned step = 0; step < steps; step++) {
        enum walk_moment moment;
        if (!growth_step_ended(&growth, level_at(step), &moment))
            continue;
        outcome.walks++;
        if (moment != WALK_GROWTH)
            continue;
        if (!outcome.growth_walks)
            outcome.first_growth_step = step;
        outcome.growth_walks++;
    }
    return outcome;
}

static struct growth_level steady(unsigned step) {
    return (struct growth_level){step ? GIB : 300 * MIB, 100};
}

static struct growth_level uneven_batches(unsigned step) {
    static uint64_t seed = 1;
    (void)step;
    return (struct growth_level){GIB + random_below(&seed, 100) * MIB, 100};
}

static struct growth_level keeps_a_block(unsigned step) {
    return (struct growth_level){GIB + step * MIB, 100 + step};
}

static struct growth_level concatenates(unsigned step) {
    return (struct growth_level){GIB + step * MIB, 100};
}

static struct growth_level keeps_one_in_fifty(unsigned step) {
    return keeps_a_block(step / 50);
}

static struct growth_level leaks_under_uneven_batches(unsigned step) {
    return (struct growth_level){GIB + step * MIB + (step % 2 ? 50 * MIB : 0), 100 + step};
}

/* A critic twice and then a generator, each with its own gradients, and one block kept after all three. */
static struct growth_level two_models_in_turn(unsigned step) {
    unsigned extra = step % 3 == 2 ? 20 : 0;
    return (struct growth_level){GIB + (step / 3 + extra) * MIB, 100 + step / 3 + extra};
}

TEST(a_healthy_loop_is_walked_once_and_not_as_growth) {
    struct outcome outcome = play(10000, steady);
    assert_int_equal(outcome.walks, 1);
    assert_int_equal(outcome.growth_walks, 0);
    outcome = play(10000, uneven_batches);
    assert_int_equal(outcome.walks, 1);
    assert_int_equal(outcome.growth_walks, 0);
}

TEST(growth_is_seen_after_three_rises_or_nine_with_no_new_blocks) {
    assert_int_equal(play(100, keeps_a_block).first_growth_step, 3);
    assert_int_equal(play(100, concatenates).first_growth_step, 9);
}

TEST(growth_is_seen_when_it_is_rare_or_hidden_by_batches) {
    assert_int_equal(play(1000, keeps_one_in_fifty).growth_walks, 1);
    assert_int_equal(play(100, leaks_under_uneven_batches).growth_walks, 1);
    assert_int_equal(play(27, two_models_in_turn).growth_walks, 1);
}

TEST(growing_from_1_to_100_gib_takes_a_dozen_walks_at_most) {
    assert_in_range(play(100000, keeps_a_block).walks, 2, 12);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_healthy_loop_is_walked_once_and_not_as_growth),
        cmocka_unit_test(growth_is_seen_after_three_rises_or_nine_with_no_new_blocks),
        cmocka_unit_test(growth_is_seen_when_it_is_rare_or_hidden_by_batches),
        cmocka_unit_test(growing_from_1_to_100_gib_takes_a_dozen_walks_at_most),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
