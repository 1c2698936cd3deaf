/* Expands a list of up to 14 types into numbered parameters: EACH(F, (P, Z)) is F(P, a0) F(Z, a1), and
 * EACH_WITH_COMMAS puts commas between them. */
#pragma once

// clang-format off
#define EACH(F, types) APPLY(F, NOTHING, UNWRAP types)
#define EACH_WITH_COMMAS(F, types) APPLY(F, COMMA, UNWRAP types)

#define UNWRAP(...) __VA_ARGS__
#define NOTHING()
#define COMMA() ,
#define APPLY(...) APPLY_UNWRAPPED(__VA_ARGS__)
#define APPLY_UNWRAPPED(F, S, ...) \
    __VA_OPT__(PICK(__VA_ARGS__, E14, E13, E12, E11, E10, E9, E8, E7, E6, E5, E4, E3, E2, E1)(F, S, __VA_ARGS__))
#define PICK(a, b, c, d, e, f, g, h, i, j, k, l, m, n, chosen, ...) chosen
#define E1(F, S, a) F(a, a0)
#define E2(F, S, a, b) E1(F, S, a) S() F(b, a1)
#define E3(F, S, a, b, c) E2(F, S, a, b) S() F(c, a2)
#define E4(F, S, a, b, c, d) E3(F, S, a, b, c) S() F(d, a3)
#define E5(F, S, a, b, c, d, e) E4(F, S, a, b, c, d) S() F(e, a4)
#define E6(F, S, a, b, c, d, e, f) E5(F, S, a, b, c, d, e) S() F(f, a5)
#define E7(F, S, a, b, c, d, e, f, g) E6(F, S, a, b, c, d, e, f) S() F(g, a6)
#define E8(F, S, a, b, c, d, e, f, g, h) E7(F, S, a, b, c, d, e, f, g) S() F(h, a7)
#define E9(F, S, a, b, c, d, e, f, g, h, i) E8(F, S, a, b, c, d, e, f, g, h) S() F(i, a8)
#define E10(F, S, a, b, c, d, e, f, g, h, i, j) E9(F, S, a, b, c, d, e, f, g, h, i) S() F(j, a9)
#define E11(F, S, a, b, c, d, e, f, g, h, i, j, k) E10(F, S, a, b, c, d, e, f, g, h, i, j) S() F(k, a10)
#define E12(F, S, a, b, c, d, e, f, g, h, i, j, k, l) E11(F, S, a, b, c, d, e, f, g, h, i, j, k) S() F(l, a11)
#define E13(F, S, a, b, c, d, e, f, g, h, i, j, k, l, m) E12(F, S, a, b, c, d, e, f, g, h, i, j, k, l) S() F(m, a12)
#define E14(F, S, a, b, c, d, e, f, g, h, i, j, k, l, m, n) E13(F, S, a, b, c, d, e, f, g, h, i, j, k, l, m) S() F(n, a13)
// clang-format on
