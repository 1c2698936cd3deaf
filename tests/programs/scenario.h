/* A test program is a table of scenarios, chosen by its first argument. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/programs/apart.h"

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)
#define AT(number) ((const void *)((uintptr_t)(number) << 32))

#define EXPECT(condition)                                                                                              \
    do {                                                                                                               \
        if (!(condition)) {                                                                                            \
            fprintf(stderr, "%s:%d: expected %s\n", __FILE__, __LINE__, #condition);                                   \
            exit(99);                                                                                                  \
        }                                                                                                              \
    } while (0)

struct scenario {
    const char *name;
    void (*run)(void);
};

/* What followed the scenario's name. */
__attribute__((unused)) static char **arguments;

#define SCENARIO(name)                                                                                                 \
    { #name, name }
#define SCENARIOS(...)                                                                                                 \
    int main(int count, char **words) {                                                                                \
        static const struct scenario all[] = {__VA_ARGS__};                                                            \
        arguments = words + 2;                                                                                         \
        for (size_t i = 0; count > 1 && i < sizeof all / sizeof *all; i++) {                                           \
            if (strcmp(words[1], all[i].name) == 0) {                                                                  \
                all[i].run();                                                                                          \
                return 0;                                                                                              \
            }                                                                                                          \
        }                                                                                                              \
        return 98;                                                                                                     \
    }
