#include "launch/unpool.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/say.h"
#include "base/text.h"
#include "format/launch.h"
#include "frameworks/framework.h"

#define ROW "  %-10s  "

static void say_effect(const struct pool_switch *wanted) {
    for (text_list sentence = wanted->effect; *sentence; sentence++)
        fprintf(stderr, ROW "%s\n", "", *sentence);
}

/* Gives the value that it has afterwards. */
static const char *set_unless_given(const char *name, struct variable_setting wanted) {
    const char *given = getenv(wanted.variable);
    if (given) {
        fprintf(stderr, ROW "%s=%.*s stays as you set it\n", name, wanted.variable,
                (int)text_printable_size(given, strlen(given)), given);
        return given;
    }
    setenv(wanted.variable, wanted.value, 1);
    launch_add(LAUNCH_UNPOOL_VARIABLES, wanted.variable, false);
    fprintf(stderr, ROW "%s=%s\n", name, wanted.variable, wanted.value);
    return wanted.value;
}

static void set_switch(const char *name, const struct pool_switch *wanted) {
    bool was_given = getenv(wanted->allocator.variable) != NULL;
    const char *value = set_unless_given(name, wanted->allocator);
    if (!text_is(value, wanted->allocator.value) && !text_is_any(value, wanted->other_values)) {
        fprintf(stderr, ROW "So its pool may stay hidden. Unset that to turn the pool off.\n", "");
        return;
    }
    if (wanted->with_it.variable)
        set_unless_given("", wanted->with_it);
    if (!was_given)
        say_effect(wanted);
}

void unpool_environment(bool keeps_cupys_pool) {
    say("--unpool changes how these allocate, if the program uses them:");
    for (const struct framework *const *each = frameworks; *each; each++)
        if ((*each)->unpool.allocator.variable)
            set_switch((*each)->name, &(*each)->unpool);
    if (!keeps_cupys_pool) {
        fprintf(stderr, ROW "%s\n", cupy_framework.name, cupy_framework.unpool.call);
        say_effect(&cupy_framework.unpool);
    }
}
