/* Why a job ran out of memory, on histories whose answers follow from arithmetic. */
#include "builder.h"

#include "analysis/findings/findings.h"

#define DEVICE_BYTES (8 * GIB)

static struct builder *begin(enum pool_owner owner) {
    struct builder *builder = build_begin(owner);
    builder->device->total_bytes = DEVICE_BYTES;
    return builder;
}

static struct out_of_memory_facts judge(struct builder *builder) {
    struct findings findings;
    findings_of_kind(build_finish(builder, NULL), FINDING_OUT_OF_MEMORY, &findings);
    assert_int_equal(findings.count, 1);
    return findings.items[0].out_of_memory;
}

static void expect_cause(struct builder *builder, enum failure_cause cause) {
    assert_int_equal(judge(builder).cause, cause);
    build_end(builder);
}

/* Each round keeps 2 GiB. Loading does the same, but does no work in between. */
TEST(three_rounds_of_work_are_growth_and_three_loads_are_not) {
    for (int works = 0; works < 2; works++) {
        struct builder *builder = begin(OWNER_NO_FRAMEWORK);
        for (int round = 0; round < 3; round++) {
            build_plain(builder, 2 * GIB + 512 * MIB, "app.c:5 frame");
            if (works)
                build_free(builder, build_plain(builder, MIB, "app.c:6 scratch"), "app.c:7 scratch");
        }
        build_failure(builder, 2 * GIB + 512 * MIB, 512 * MIB, "app.c:5 frame");
        struct out_of_memory_facts facts = judge(builder);
        assert_int_equal(facts.cause, works ? CAUSE_GROWTH : CAUSE_TOO_LARGE);
        assert_int_equal(facts.evidence.need.bytes, 10 * GIB);
        build_end(builder);
    }
}

TEST(a_request_larger_than_its_lines_earlier_ones_is_a_larger_input_until_it_exceeds_the_device) {
    static const struct {
        uint64_t asked_bytes;
        enum failure_cause cause;
    } rows[] = {{6 * GIB, CAUSE_LARGER_INPUT}, {9 * GIB, CAUSE_ABSURD_REQUEST}, {UINT64_MAX - 7, CAUSE_ABSURD_REQUEST}};
    each_row (row, rows) {
        struct builder *builder = begin(OWNER_NO_FRAMEWORK);
        build_plain(builder, 3 * GIB, "app.c:1 weights");
        for (uint64_t image = 1; image <= 3; image++)
            build_free(builder, build_plain(builder, image * GIB, "app.c:5 image"), "app.c:6 image");
        build_failure(builder, row->asked_bytes, 5 * GIB, "app.c:5 image");
        expect_cause(builder, row->cause);
    }
}

TEST(a_process_that_takes_room_which_the_job_has_used_is_the_cause_however_little_it_takes) {
    for (int has_used = 0; has_used < 2; has_used++) {
        struct builder *builder = begin(OWNER_NO_FRAMEWORK);
        builder->device->total_bytes = 80 * GIB;
        build_plain(builder, 70 * GIB, "app.c:1 weights");
        if (has_used)
            build_free(builder, build_plain(builder, 9 * GIB, "app.c:5 work"), "app.c:6 work");
        build_failure(builder, 9 * GIB, 8 * GIB, "app.c:5 work");
        expect_cause(builder, has_used ? CAUSE_OTHER_PROCESS : CAUSE_TOO_LARGE);
    }
}

/* Each layer keeps 448 MiB in a segment of 512, so after 16 of them the holes come to 1 GiB. */
static struct builder *sixteen_layers(uint64_t *blocks) {
    struct builder *builder = begin(OWNER_PYTORCH);
    for (int layer = 0; layer < 16; layer++)
        blocks[layer] =
            build_pooled(builder, build_segment(builder, 512 * MIB), 448 * MIB, FORWARD("net.py:3 forward"));
    return builder;
}

TEST(holes_are_not_the_cause_while_memory_climbs) {
    uint64_t blocks[16];
    struct builder *builder = sixteen_layers(blocks);
    build_failure(builder, 448 * MIB, 0, FORWARD("net.py:3 forward"));
    struct out_of_memory_facts facts = judge(builder);
    assert_int_equal(facts.evidence.space.idle_bytes, GIB);
    assert_true(facts.verdict == VERDICT_FULL && facts.cause != CAUSE_LARGER_INPUT);
    build_end(builder);
}

TEST(holes_are_the_cause_once_memory_is_on_its_way_down) {
    uint64_t blocks[16];
    struct builder *builder = sixteen_layers(blocks);
    build_free(builder, blocks[15], BACKWARD);
    build_free(builder, blocks[14], BACKWARD);
    build_failure(builder, 600 * MIB, 0, BACKWARD);
    expect_cause(builder, CAUSE_FRAGMENTATION);
}

/* A step keeps `layer_bytes` in each of four layers, and its backward pass needs twice as much again. */
static void train_step(struct builder *builder, uint64_t segment, uint64_t layer_bytes, size_t layers) {
    for (size_t layer = 0; layer < layers; layer++)
        build_pooled(builder, segment + layer * layer_bytes, layer_bytes, FORWARD("net.py:3 forward"));
    if (layers < 4)
        return;
    build_free(builder, build_pooled(builder, segment + 4 * layer_bytes, 2 * layer_bytes, BACKWARD), BACKWARD);
    for (size_t layer = 0; layer < layers; layer++)
        build_free(builder, segment + layer * layer_bytes, BACKWARD);
}

TEST(a_larger_step_needs_what_the_step_before_did_for_its_size) {
    struct builder *builder = begin(OWNER_PYTORCH);
    uint64_t segment = build_segment(builder, DEVICE_BYTES);
    for (int step = 0; step < 2; step++)
        train_step(builder, segment, GIB, 4);
    train_step(builder, segment, 3 * GIB, 2);
    build_failure(builder, 3 * GIB, 0, FORWARD("net.py:3 forward"));
    struct out_of_memory_facts facts = judge(builder);
    assert_int_equal(facts.cause, CAUSE_LARGER_INPUT);
    assert_int_equal(facts.evidence.need.bytes, 4 * (3 * GIB) + 2 * GIB);
    build_end(builder);
}

/* PyTorch asks the driver for 20 MiB to place a tensor of 2. */
TEST(a_device_that_lacked_room_for_a_whole_segment_was_full_and_one_that_had_it_was_limited) {
    static const struct {
        uint64_t free_bytes;
        enum failure_cause cause;
    } rows[] = {{10 * MIB, CAUSE_TOO_LARGE}, {4 * GIB, CAUSE_PROCESS_LIMIT}};
    each_row (row, rows) {
        struct builder *builder = begin(OWNER_PYTORCH);
        build_tensor(builder, DEVICE_BYTES - row->free_bytes, "train.py:1 load");
        build_failure(builder, 2 * MIB, row->free_bytes, "train.py:2 step");
        expect_cause(builder, row->cause);
    }
}

/* An OpenCL driver may take a buffer's memory only when a kernel first uses it, and then gives no size. */
TEST(a_failure_with_no_size_is_too_large_if_the_buffers_exceed_the_device) {
    for (uint64_t buffers = 1; buffers <= 3; buffers += 2) {
        struct builder *builder = begin(OWNER_NO_FRAMEWORK);
        for (uint64_t i = 0; i < buffers; i++)
            build_plain(builder, 3 * GIB, "app.c:1 buffers");
        build_failure(builder, 0, 0, "app.c:2 launch");
        vec_last(&builder->device->failures)->has_free_bytes = false;
        expect_cause(builder, buffers == 3 ? CAUSE_TOO_LARGE : CAUSE_UNKNOWN);
    }
}

TEST(a_failure_is_survived_if_the_program_asks_again_and_not_if_it_only_cleans_up) {
    for (int asks_again = 0; asks_again < 2; asks_again++) {
        struct builder *builder = begin(OWNER_NO_FRAMEWORK);
        builder->profile.ending = profile_add_text(&builder->profile, "exited with status 1");
        build_plain(builder, 6 * GIB, "app.c:1 weights");
        build_failure(builder, 4 * GIB, 2 * GIB, "app.c:5 work");
        build_plain(builder, MIB, asks_again ? "app.c:5 work" : "app.c:9 report");
        assert_int_equal(judge(builder).was_survived, asks_again);
        build_end(builder);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(three_rounds_of_work_are_growth_and_three_loads_are_not),
        cmocka_unit_test(a_request_larger_than_its_lines_earlier_ones_is_a_larger_input_until_it_exceeds_the_device),
        cmocka_unit_test(a_process_that_takes_room_which_the_job_has_used_is_the_cause_however_little_it_takes),
        cmocka_unit_test(holes_are_not_the_cause_while_memory_climbs),
        cmocka_unit_test(holes_are_the_cause_once_memory_is_on_its_way_down),
        cmocka_unit_test(a_larger_step_needs_what_the_step_before_did_for_its_size),
        cmocka_unit_test(a_device_that_lacked_room_for_a_whole_segment_was_full_and_one_that_had_it_was_limited),
        cmocka_unit_test(a_failure_with_no_size_is_too_large_if_the_buffers_exceed_the_device),
        cmocka_unit_test(a_failure_is_survived_if_the_program_asks_again_and_not_if_it_only_cleans_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
