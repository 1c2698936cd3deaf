#include "share/link.h"

#include <ctype.h>
#include <pwd.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

const char *link_uuid(struct arena *arena) {
    uint16_t words[8];
    if (getrandom(words, sizeof words, 0) != sizeof words)
        abort();
    return arena_format(arena, "%04x%04x-%04x-4%03x-%04x-%04x%04x%04x", words[0], words[1], words[2], words[3] & 0xfff,
                        0x8000 | (words[4] & 0x3fff), words[5], words[6], words[7]);
}

const char *link_user(struct arena *arena) {
    const struct passwd *entry = getpwuid(getuid());
    const char *names[] = {getenv("USER"), getenv("LOGNAME"), entry ? entry->pw_name : NULL};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i] && *names[i])
            return link_safe_name(names[i], arena);
    return arena_format(arena, "uid%u", getuid());
}

const char *link_safe_name(const char *name, struct arena *arena) {
    char *safe = arena_copy(arena, name, strlen(name));
    for (char *at = safe; *at; at++)
        if (!isalnum((unsigned char)*at) && *at != '.' && *at != '_')
            *at = '-';
    return safe;
}

const char *link_fill(const char *text, const char *key, const char *value, struct arena *arena) {
    const char *done = "";
    for (const char *found = strstr(text, key); found; found = strstr(text, key)) {
        done = arena_format(arena, "%s%.*s%s", done, (int)(found - text), text, value);
        text = found + strlen(key);
    }
    return arena_format(arena, "%s%s", done, text);
}

const char *link_to_perfetto(const char *url, struct arena *arena) {
    const char *link = PERFETTO_ORIGIN "/#!/?url=";
    for (; *url; url++) {
        unsigned char byte = (unsigned char)*url;
        if (isalnum(byte) || strchr("-._~:/", byte))
            link = arena_format(arena, "%s%c", link, byte);
        else
            link = arena_format(arena, "%s%%%02X", link, byte);
    }
    return link;
}
