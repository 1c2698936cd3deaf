#include "launch/program.h"

#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

static int open_program(const char *name) {
    if (strchr(name, '/'))
        return open(name, O_RDONLY | O_CLOEXEC);
    int descriptor = -1;
    const char *folders = getenv("PATH");
    while (folders && *folders && descriptor < 0) {
        int length = (int)strcspn(folders, ":");
        char *path = xformat("%.*s/%s", length, folders, name);
        if (access(path, X_OK) == 0)
            descriptor = open(path, O_RDONLY | O_CLOEXEC);
        free(path);
        folders += length;
        if (*folders == ':')
            folders++;
    }
    return descriptor;
}

static bool is_static(int descriptor) {
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(descriptor, ELF_C_READ, NULL);
    size_t count = 0;
    bool lacks_loader = elf && elf_getphdrnum(elf, &count) == 0 && count;
    for (size_t i = 0; i < count; i++) {
        GElf_Phdr part;
        if (gelf_getphdr(elf, (int)i, &part) && part.p_type == PT_INTERP)
            lacks_loader = false;
    }
    elf_end(elf);
    return lacks_loader;
}

const char *program_obstacle(const char *name) {
    int descriptor = open_program(name);
    if (descriptor < 0)
        return NULL;
    struct stat status;
    const char *obstacle = NULL;
    if (fstat(descriptor, &status) == 0 && (status.st_mode & (S_ISUID | S_ISGID)))
        obstacle = "is setuid or setgid, so the loader ignores memprof's library. Record a copy without that bit.";
    else if (is_static(descriptor))
        obstacle = "is statically linked, so memprof's library cannot be loaded into it. Link it dynamically.";
    close(descriptor);
    return obstacle;
}

struct status {
    char state; /* 0 if there is no such process */
    uint32_t parent;
};

static struct status status_of(uint32_t pid) {
    char path[32], line[512] = "";
    snprintf(path, sizeof path, "/proc/%u/stat", pid);
    FILE *file = fopen(path, "re");
    if (!file)
        return (struct status){0};
    bool has_line = fgets(line, sizeof line, file) != NULL;
    fclose(file);
    /* The line is "PID (NAME) STATE PARENT ...", and the name may itself hold brackets. */
    const char *name_end = has_line ? strrchr(line, ')') : NULL;
    if (!name_end || strlen(name_end) <= 4)
        return (struct status){0};
    return (struct status){.state = name_end[2], .parent = (uint32_t)strtoul(name_end + 4, NULL, 10)};
}

bool program_still_runs(uint32_t pid) {
    char state = status_of(pid).state;
    return state && state != 'Z';
}

uint32_t program_parent(uint32_t pid) {
    return status_of(pid).parent;
}
