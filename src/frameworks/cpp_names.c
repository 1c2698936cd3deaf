#include "frameworks/cpp_names.h"

#include <ctype.h>

#include "base/buffer.h"
#include "base/text.h"

/* How much of `at` is an operator's name, whose brackets are not brackets. */
static size_t operator_length(const char *at) {
    const size_t keyword = strlen("operator");
    if (!text_starts(at, "operator") || isalnum((unsigned char)at[keyword]) || at[keyword] == '_')
        return 0;
    const char *symbol = at + keyword;
    if (text_starts(symbol, "()"))
        return keyword + 2;
    /* As in `operator new`. */
    if (*symbol == ' ')
        return keyword + strcspn(symbol, "(<");
    return keyword + strspn(symbol, "<>=!+-*/%&|^~[],");
}

/* Whether what follows this space still belongs to the function, and is not the start of its name. */
static bool space_leads_to_qualifier(const char *space) {
    return !space[1] || strchr("&[<(", space[1]);
}

const char *cpp_short_name(const char *name, struct arena *arena) {
    static const char anonymous[] = "(anonymous namespace)::";
    if (!strpbrk(name, "(<") || name[0] == '<')
        return name;
    struct buffer kept = {0};
    int depth = 0;
    for (const char *at = name; *at;) {
        size_t length = depth || *at != 'o' ? 0 : operator_length(at);
        if (length) {
            buffer_add(&kept, at, length);
        } else if (*at == '(' && text_starts(at, anonymous)) {
            length = strlen(anonymous);
        } else if (*at == '<' || *at == '(' || *at == '[') {
            depth++;
        } else if (*at == '>' || *at == ')' || *at == ']') {
            depth = depth ? depth - 1 : 0;
        } else if (!depth && *at == ' ' && text_starts(at, " const")) {
            length = strlen(" const");
        } else if (!depth && *at == ' ') {
            /* What came before was the return type. */
            if (!space_leads_to_qualifier(at))
                kept.count = 0;
        } else if (!depth && *at != '&') {
            vec_push(&kept, *at);
        }
        at += length ? length : 1;
    }
    const char *short_name = kept.count ? arena_copy(arena, kept.items, kept.count) : name;
    vec_free(&kept);
    return short_name;
}
