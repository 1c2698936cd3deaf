/* Remedies, on histories whose savings follow from arithmetic. Sizes are in MiB. */
#include "builder.h"

#include "advice/advice.h"
#include "analysis/findings/findings.h"
#include "report/fit_command.h"

enum { LAYERS = 4, WEIGHT = 10 };

struct job {
    uint64_t activation; /* of each layer */
    size_t steps;
    bool is_fused, zeroes_in_place;
    uint64_t fails_with; /* a request in the last forward pass, or 0 */
};

#define MULTI_TENSOR TORCH "optim/adam.py:9 _multi_tensor_adam<" OPTIMIZER(2)

static void make_each(struct builder *builder, uint64_t *addresses, uint64_t mib, const char *stack) {
    for (size_t i = 0; i < LAYERS; i++)
        addresses[i] = build_tensor(builder, mib * MIB, stack);
}

static void free_each(struct builder *builder, const uint64_t *addresses, const char *stack) {
    for (size_t i = 0; i < LAYERS; i++)
        build_free(builder, addresses[i], stack);
}

static void run_backward(struct builder *builder, const uint64_t *activations, uint64_t *gradients,
                         bool has_gradients) {
    for (size_t i = LAYERS; i > 0; i--) {
        uint64_t made = build_tensor(builder, WEIGHT * MIB, BACKWARD);
        if (has_gradients)
            build_free(builder, made, BACKWARD);
        else
            gradients[i - 1] = made;
        build_free(builder, activations[i - 1], BACKWARD);
    }
}

/* Weights of 40, gradients of 40, Adam's state of 80, and its temporaries of 40 unless it is fused. */
static struct builder *build_job(struct job job) {
    struct builder *builder = build_begin(OWNER_PYTORCH);
    uint64_t lasting[LAYERS], activations[LAYERS], gradients[LAYERS], temporaries[LAYERS];
    make_each(builder, lasting, WEIGHT, TORCH "nn/modules/module.py:3 _apply<train.py:5 main");
    for (size_t step = 0; step < job.steps; step++) {
        make_each(builder, activations, job.activation, FORWARD("model.py:7 forward"));
        if (job.fails_with && step + 1 == job.steps) {
            build_failure(builder, job.fails_with * MIB, 0, FORWARD("model.py:7 forward"));
            break;
        }
        run_backward(builder, activations, gradients, job.zeroes_in_place && step);
        for (size_t i = 0; !step && i < 2; i++)
            make_each(builder, lasting, WEIGHT, OPTIMIZER(1));
        make_each(builder, temporaries, job.is_fused ? 0 : WEIGHT, job.is_fused ? OPTIMIZER(3) : MULTI_TENSOR);
        free_each(builder, temporaries, OPTIMIZER(2));
        if (!job.zeroes_in_place)
            free_each(builder, gradients, ZERO_GRAD);
    }
    return builder;
}

static struct advice advice_for(struct builder *builder, uint64_t capacity_mib) {
    const struct subject *subject = build_finish(builder, NULL);
    struct findings *findings = arena_array(&builder->arena, struct findings, 1);
    *findings = findings_of(subject);
    return advice_of(subject, findings, capacity_mib * MIB);
}

static const struct advised *find_kind(const struct advice *advice, const char *kind) {
    vec_each (advised, &advice->remedies)
        if (text_is(advised->remedy.kind, kind))
            return advised;
    return NULL;
}

static void each_saving_stops_at_the_next_phase(void **state) {
    (void)state;
    static const struct {
        const char *name;
        struct job job;
        const char *kind;
        uint64_t peak, after; /* 0 if it must be left out */
        uint64_t slack;       /* where the history leaves a doubt */
    } rows[] = {
        {"fusing leaves the gradients and the last activation", {1, 3}, "fused_optimizer", 200, 161},
        {"fusing lays the backward pass bare", {12, 3}, "fused_optimizer", 200, 178},
        {"fusing does not touch a peak of activations", {100, 3}, "fused_optimizer", 530, 0},
        {"a fused optimizer is in use", {1, 3, true}, "fused_optimizer", 161, 0},
        {"half the batch, beside the gradients", {100, 3}, "micro_batch", 530, 370},
        {"half the batch does not touch the optimizer", {1, 3}, "micro_batch", 200, 0},
        {"at best one activation at a time", {100, 3}, "checkpointing", 530, 260},
        {"zeroed gradients", {100, 3, .zeroes_in_place = true}, "set_to_none", 570, 530, .slack = 20},
        {"gradients that are freed already", {100, 3}, "set_to_none", 530, 0},
        {"Adafactor leaves the weights and the gradients", {1, 3, true}, "smaller_optimizer", 161, 81},
    };
    each_row (row, rows) {
        struct builder *builder = build_job(row->job);
        struct advice advice = advice_for(builder, 0);
        const struct advised *advised = find_kind(&advice, row->kind);
        assert_row(row->name, advice.peak_bytes == row->peak * MIB);
        uint64_t after_bytes = advised ? advised->after.peak_bytes : 0;
        assert_row(row->name, after_bytes >= row->after * MIB && after_bytes <= (row->after + row->slack) * MIB);
        build_end(builder);
    }
}

static void a_plan_has_the_cheapest_remedies_that_fit(void **state) {
    (void)state;
    static const struct {
        const char *name;
        uint64_t capacity;
        enum fit fit;
        const char *last_kind;
        const char *line;
    } rows[] = {
        {"it fits as it is", 4000, FIT_YES},
        {"half the batch", 450, FIT_YES, "micro_batch", "batch_size // 2"},
        {"a quarter", 330, FIT_YES, "micro_batch", "batch_size // 4"},
        {"only a bound gets below the state", 150, FIT_UNKNOWN, "smaller_optimizer", "Adafactor"},
        {"nothing gets below the weights and the gradients", 70, FIT_NO},
    };
    each_row (row, rows) {
        struct builder *builder = build_job((struct job){100, 3});
        struct plan plan = advice_for(builder, row->capacity).plan;
        assert_row(row->name, plan.fit == row->fit && !plan.remedies.count == !row->last_kind);
        if (row->last_kind) {
            const struct remedy *last = vec_last(&plan.remedies);
            assert_row(row->name, text_is(last->kind, row->last_kind) && strstr(last->how, row->line));
        }
        build_end(builder);
    }
}

static void a_first_pass_of_unknown_length_is_never_said_to_fit(void **state) {
    (void)state;
    struct builder *builder = build_job((struct job){100, 1, .fails_with = 100});
    struct advice advice = advice_for(builder, 0);
    const struct advised *advised = find_kind(&advice, "micro_batch");
    assert_true(advised && advised->after.is_lower_bound && !advised->is_enough);
    assert_int_equal(advised->after.peak_bytes, (40 + 500 / 2) * MIB);
    assert_true(advice.plan.fit == FIT_UNKNOWN && !advice.plan.is_likely);
    build_end(builder);
}

static void the_fit_command_takes_the_place_of_the_batch(void **state) {
    (void)state;
    static const struct {
        const char *name;
        uint64_t batch_size;
        const char *command;
    } rows[] = {
        {"python t.py bs=16 seq=16", 16, "--try 2,4 -- python t.py bs={} seq=16"},
        {"python t.py --eval-batch 8 --batch-size 64", 0, "--try 8,16 -- python t.py --eval-batch 8 --batch-size {}"},
        {"python t.py 32", 32, "--try 4,8 -- python t.py {}"},
        {"python t.py 32 32", 32, "--try 4,8 -- python t.py 32 32 [OPTION] {}"},
        {"python $(t).py", 0, "--try 2,4 -- python '$(t).py' [OPTION] {}"},
        {"", 0, "--try 2,4 -- PROGRAM [OPTION] {}"},
    };
    each_row (row, rows) {
        struct builder *builder = build_job((struct job){1, 1});
        builder->profile.command = profile_add_text(&builder->profile, row->name);
        struct way_out way_out = {0};
        fit_command_suggest(&way_out, build_finish(builder, NULL), row->batch_size);
        assert_row(row->name, text_ends(way_out.fit_command, row->command));
        build_end(builder);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_saving_stops_at_the_next_phase),
        cmocka_unit_test(a_plan_has_the_cheapest_remedies_that_fit),
        cmocka_unit_test(a_first_pass_of_unknown_length_is_never_said_to_fit),
        cmocka_unit_test(the_fit_command_takes_the_place_of_the_batch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
