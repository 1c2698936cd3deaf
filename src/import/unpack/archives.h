/* Files that hold other files, their members: zip, tar, and the page of PyTorch's viewer. */
#pragma once

#include "import/unpack/source.h"

#define TIMELINE_PAGE_TITLE "<title>GPU Memory Timeline HTML"

struct archive_format {
    const char *description;       /* such as "a zip archive" */
    const char *when_no_recording; /* continues a sentence that starts with the file's name */

    bool (*matches)(const struct source *packed);
    /* Gives the state that the others take. */
    void *(*open)(struct source *packed);
    /* Moves on to the next member, once this one has been read. Gives its name, or NULL if there is none. */
    const char *(*next)(void *state);
    source_puller *pull;
    void (*close)(void *state);
};

extern const struct archive_format zip_format, tar_format, viewer_page_format;
