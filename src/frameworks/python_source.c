#include "frameworks/python_source.h"

#include "base/text.h"

#define NAMELESS "<string>"
/* A profile's texts have this picture in the place of a line break. */
#define LINE_BREAK "\u240a"

enum { LONGEST_WHOLE_COMMAND = 1000 };

bool python_is_generated(const char *file) {
    static const char *const typed[] = {"<stdin",    "<python-input-", "<ipython-input-", "<bpython-input-",
                                        "<console>", "<input>",        "<pyshell#",       "<command-",
                                        "<cell",     "<timed ",        "<doctest ",       NULL};
    return file[0] == '<' && text_ends(file, ">") && !text_starts_any(file, typed);
}

static const char *next_word(const char *word) {
    word += strcspn(word, " ");
    return word + strspn(word, " ");
}

/* What follows the interpreter's own -c, or NULL. A -c after the name of a script or a module is that program's. */
static const char *script_in_command(const char *command) {
    const char *word = next_word(command), *python = strstr(command, "python");
    if (!python || python >= word)
        return NULL;
    for (; word[0] == '-'; word = next_word(word)) {
        /* Options can share a dash, as in -uc, up to the first that takes a value. */
        const char *option = word + strcspn(word, " cmWX");
        if (*option == 'c')
            return option + 1 + strspn(option + 1, " ");
        if (*option == 'm' || text_starts(word, "- "))
            return NULL;
        if (text_starts(option, "W ") || text_starts(option, "X "))
            word = next_word(word);
    }
    return NULL;
}

/* The file of the Python frame that is nth from the outside, counted from 0; "" if there are fewer. */
static const char *outer_file(const struct profile *profile, struct id_list stack, size_t nth) {
    size_t seen = 0;
    for (size_t i = stack.count; i > 0; i--) {
        const struct frame *frame = profile_frame(profile, stack.ids[i - 1]);
        if (!(frame->flags & FRAME_PYTHON))
            continue;
        if (seen == nth)
            return profile_text(profile, frame->file);
        seen++;
    }
    return "";
}

/* Other tools' files have no command, but there the script is the outermost Python frame of the main thread. */
static bool starts_any_stack(const struct profile *profile) {
    static const char *const worker_starters[] = {"spawn.py", "forkserver.py", NULL};
    for (stack_id id = 0; id < profile->stacks.all.count; id++) {
        struct id_list stack = profile_stack(profile, id);
        if (text_is(outer_file(profile, stack, 0), NAMELESS) &&
            !text_is_any(text_base_name(outer_file(profile, stack, 1)), worker_starters))
            return true;
    }
    return false;
}

struct inline_script inline_script_of(const struct profile *profile) {
    /* This is how multiprocessing starts its workers. */
    static const char *const workers[] = {"multiprocessing.spawn import", "multiprocessing.forkserver import", NULL};
    const char *command = profile_text(profile, profile->command);
    const char *text = script_in_command(command);
    if (!text)
        return (struct inline_script){.exists = starts_any_stack(profile)};
    struct inline_script script = {.exists = !text_has_any(text, workers),
                                   .text = text,
                                   .lines = 1,
                                   .may_be_cut = strlen(command) > LONGEST_WHOLE_COMMAND};
    for (const char *at = strstr(text, LINE_BREAK); at; at = strstr(at + 1, LINE_BREAK))
        script.lines++;
    return script;
}

static bool follows_keyword(const char *text, const char *keyword, const char *name, size_t length) {
    for (const char *at = strstr(text, keyword); at; at = strstr(at + 1, keyword)) {
        const char *defined = next_word(at);
        if (strcspn(defined, " ([:") == length && strncmp(defined, name, length) == 0)
            return true;
    }
    return false;
}

/* Whether the text defines each name in a qualified one, such as Model.build.<locals>.layer. */
static bool defines(const char *text, const char *function) {
    for (const char *name = function; *name; name += strspn(name, ".")) {
        size_t length = strcspn(name, ".");
        if (name[0] != '<' && !follows_keyword(text, "def ", name, length) &&
            !follows_keyword(text, "class ", name, length))
            return false;
        name += length;
    }
    return !text_ends(function, "<lambda>") || strstr(text, "lambda");
}

bool inline_script_has(const struct inline_script *script, const struct profile *profile, const struct frame *frame) {
    if (!script->exists || !text_is(profile_text(profile, frame->file), NAMELESS))
        return false;
    if (!script->text || (script->may_be_cut && frame->line >= script->lines))
        return true;
    /* A function is defined no later than the line that it has reached, so its name is in what was kept. */
    return frame->line <= script->lines && defines(script->text, profile_text(profile, frame->name));
}
