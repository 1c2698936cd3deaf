#include "builder.h"

#include <unistd.h>

#include "export/export.h"
#include "import/import.h"

static void write_and_read(const struct profile *profile, struct profile *read) {
    char path[] = "/tmp/memprof-pools-XXXXXX";
    struct error error;
    close(mkstemp(path));
    assert_true(snapshot_write(profile, path, &error));
    assert_true(import_file(path, read, &error));
    unlink(path);
}

/* Release 0.1.0 wrote no table of pools, and kept the settings with the device. */
TEST(a_snapshot_with_no_records_of_pools_gets_those_that_its_release_assumed) {
    static const struct {
        const char *source, *pool;
        enum device_kind kind;
        enum pool_owner owner;
        enum pool_model model;
    } rows[] = {
        {PROFILE_FROM_MEMPROF, "PyTorch", DEVICE_CUDA, OWNER_PYTORCH, MODEL_PYTORCH_CACHING},
        {PROFILE_FROM_MEMPROF, "my arena", DEVICE_CUDA, OWNER_NO_FRAMEWORK, MODEL_NONE},
        {PROFILE_FROM_MEMPROF, "", DEVICE_CPU, OWNER_PYTORCH, MODEL_NONE},
        {PROFILE_FROM_PYTORCH, "private pool (1, 0)", DEVICE_GPU, OWNER_PYTORCH, MODEL_PYTORCH_CACHING},
    };
    each_row (row, rows) {
        struct builder *builder = build_begin(OWNER_NO_FRAMEWORK);
        struct profile *old = &builder->profile, read;
        build_tensor(builder, MIB, "train.py:1 step");
        build_finish(builder, NULL);
        vec_free(&builder->device->pools);
        old->source = profile_add_text(old, row->source);
        builder->device->kind = row->kind;
        builder->device->blocks.items[0].pool = profile_add_text(old, row->pool);
        builder->device->old_settings = profile_add_text(old, "max_split_size_mb:64");
        write_and_read(old, &read);
        const struct pool *pool = pool_of_block(&read.devices.items[0], &read.devices.items[0].blocks.items[0]);
        assert_row(row->pool, pool->owner == row->owner && pool->model == row->model);
        assert_string_equal(profile_text(&read, pool->settings),
                            row->owner == OWNER_PYTORCH ? "max_split_size_mb:64" : "");
        profile_free(&read);
        build_end(builder);
    }
}

TEST(a_programs_own_pool_is_not_pytorchs_whatever_it_is_called) {
    struct builder *builder = build_begin(OWNER_NO_FRAMEWORK);
    struct profile read;
    build_tensor(builder, MIB, "app.c:1 main");
    builder->device->blocks.items[0].pool = profile_add_text(&builder->profile, "PyTorch");
    build_finish(builder, NULL);
    write_and_read(&builder->profile, &read);
    assert_int_equal(pools_owner(&read.devices.items[0]), OWNER_NO_FRAMEWORK);
    profile_free(&read);
    build_end(builder);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_snapshot_with_no_records_of_pools_gets_those_that_its_release_assumed),
        cmocka_unit_test(a_programs_own_pool_is_not_pytorchs_whatever_it_is_called),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
