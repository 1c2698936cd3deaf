/* Reads a PyTorch snapshot that was saved as JSON, a token at a time. */
#include "import/json.h"
#include "import/torch/tree.h"

enum { MAX_DEPTH = 64, MOST_TOKEN_BYTES = 64 << 20 };

struct parser {
    struct input *input;
    struct tree *tree;
    struct values stack;
    struct buffer scratch;
    bool is_too_deep;
};

static bool accept(struct input *input, char wanted) {
    if (input_skip_spaces(input) != wanted)
        return false;
    input->at++;
    return true;
}

/* A value that is not in quotes. */
static struct value value_of_word(struct tree *tree, struct slice word) {
    if (slice_is(word, "true"))
        return (struct value){VALUE_NUMBER, 1};
    int64_t number;
    bool is_below_one = word.size > 2 && word.text[0] == '0' && word.text[1] == '.';
    if (is_below_one && json_number(word, 9, &number) && number > 0)
        return tree_text(tree, word.text, word.size);
    if (json_number(word, 0, &number))
        return (struct value){VALUE_NUMBER, (uint64_t)number};
    return (struct value){VALUE_OTHER, 0};
}

static bool parse_scalar(struct parser *parser, struct value *value) {
    struct input *input = parser->input;
    for (size_t wanted = 256; wanted <= MOST_TOKEN_BYTES; wanted *= 16) {
        input_need(input, wanted);
        struct json json = {.at = input->at, .end = input->end};
        struct slice slice = json_value(&json);
        if (json.ran_out && !input->ended)
            continue;
        if (*input->at == '"') {
            slice = json_unescape(&json, slice, &parser->scratch);
            *value = tree_text(parser->tree, slice.text, slice.size);
        } else {
            *value = value_of_word(parser->tree, slice);
        }
        bool moved = json.at > input->at;
        input->at += json.at - input->at;
        return moved && !json.failed;
    }
    return false;
}

static bool parse_value(struct parser *parser, struct value *value, int depth) {
    struct input *input = parser->input;
    bool is_dict = accept(input, '{');
    if (!is_dict && !accept(input, '['))
        return parse_scalar(parser, value);
    size_t first = parser->stack.count;
    *value = tree_object(parser->tree, is_dict ? OBJECT_DICT : OBJECT_LIST);
    while (!accept(input, is_dict ? '}' : ']')) {
        size_t count = parser->stack.count - first;
        if (depth > MAX_DEPTH) {
            parser->is_too_deep = true;
            return false;
        }
        bool follows_key = is_dict && count % 2 == 1;
        if (count && !accept(input, follows_key ? ':' : ','))
            return false;
        struct value item;
        if (!parse_value(parser, &item, depth + 1))
            return false;
        vec_push(&parser->stack, item);
    }
    size_t count = parser->stack.count - first;
    parser->stack.count = first;
    return tree_extend(parser->tree, *value, parser->stack.items + first, count);
}

bool json_tree_parse(struct input *input, struct tree *tree, struct error *error) {
    struct parser parser = {.input = input, .tree = tree};
    vec_reserve(&parser.stack, 1);
    bool parsed = parse_value(&parser, &tree->root, 0);
    vec_free(&parser.stack);
    vec_free(&parser.scratch);
    unsigned long long offset = input_offset(input);
    if (parser.is_too_deep)
        return fail(error, "is JSON nested past the limit of %d levels, at byte %llu", MAX_DEPTH, offset);
    if (parsed)
        return true;
    if (input_skip_spaces(input))
        return fail(error, "is not well-formed JSON at byte %llu", offset);
    return fail(error, "ends in the middle of an entry at byte %llu; was the job killed while saving?", offset);
}
