/* A history that is written again, and played through the model. */
#include "builder.h"

#include "analysis/replay/rewrite.h"

struct scene {
    struct builder *builder;
    struct original original;
    struct rewrite rewrite;
};

/* Block 0 stays. Blocks 1 and 2 follow one another. */
static void begin(struct scene *scene, enum pool_owner owner) {
    struct builder *builder = scene->builder = build_begin(owner);
    build_tensor(builder, 100 * MIB, "train.py:1 load");
    build_free(builder, build_tensor(builder, 40 * MIB, "train.py:2 step"), "");
    build_free(builder, build_tensor(builder, 60 * MIB, "train.py:3 step"), "");
    const struct subject *subject = build_finish(builder, NULL);
    original_init(&scene->original, subject->profile, subject->device);
    rewrite_begin(&scene->rewrite, &scene->original);
}

static void end(struct scene *scene) {
    rewrite_end(&scene->rewrite);
    original_free(&scene->original);
    build_end(scene->builder);
}

TEST(other_sizes_are_rounded_and_cached_as_the_allocator_would) {
    struct scene scene;
    begin(&scene, OWNER_PYTORCH);
    rewrite_copy_history(&scene.rewrite);
    struct replay replay = rewrite_play(&scene.rewrite, NULL, 0);
    assert_int_equal(replay.peak_bytes, 160 * MIB);
    assert_int_equal(replay.peak_reserved_bytes, 200 * MIB);

    /* Its segment has 80 MiB, and the rest is too little to split off. */
    scene.rewrite.device.blocks.items[2].size_bytes = 79 * MIB + 1;
    replay = rewrite_play(&scene.rewrite, NULL, 0);
    assert_int_equal(replay.peak_bytes, 180 * MIB);
    assert_int_equal(replay.peak_reserved_bytes, 220 * MIB);
    assert_int_equal(rewrite_least_capacity(&scene.rewrite, NULL), 180 * MIB);
    assert_true(rewrite_play(&scene.rewrite, NULL, 180 * MIB).fits);
    assert_int_equal(rewrite_play(&scene.rewrite, NULL, 179 * MIB).refused->subject, 2);
    end(&scene);
}

TEST(blocks_can_be_left_out_added_and_allocated_twice) {
    static const enum pool_owner owners[] = {OWNER_PYTORCH, OWNER_NO_FRAMEWORK};
    each_row (owner, owners) {
        struct scene scene;
        begin(&scene, *owner);
        struct rewrite *rewrite = &scene.rewrite;
        uint32_t added = rewrite_add_block(rewrite, 1, 30 * MIB);
        rewrite_free(rewrite, 0);
        rewrite_alloc(rewrite, 2);
        rewrite_free(rewrite, 2);
        rewrite_alloc(rewrite, 2);
        rewrite_alloc(rewrite, added);
        struct replay replay = rewrite_play(rewrite, NULL, 0);
        assert_int_equal(replay.peak_bytes, 90 * MIB);
        assert_int_equal(replay.peak_reserved_bytes, 90 * MIB);
        end(&scene);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(other_sizes_are_rounded_and_cached_as_the_allocator_would),
        cmocka_unit_test(blocks_can_be_left_out_added_and_allocated_twice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
