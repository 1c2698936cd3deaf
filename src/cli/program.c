#include "cli/program.h"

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
    for (const char *folders = getenv("PATH"); folders && *folders && descriptor < 0;) {
        int length = (int)strcspn(folders, ":");
        char *path = xformat("%.*s/%s", length, folders, name);
        descriptor = access(path, X_OK) == 0 ? open(path, O_RDONLY | O_CLOEXEC) : -1;
        free(path);
        folders += length + (folders[length] == ':');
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
        lacks_loader &= !gelf_getphdr(elf, (int)i, &part) || part.p_type != PT_INTERP;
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

bool program_still_runs(uint32_t pid) {
    char path[32], line[512] = "";
    snprintf(path, sizeof path, "/proc/%u/stat", pid);
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    const char *name_end = fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
    fclose(file);
    return name_end && name_end[1] && name_end[2] != 'Z';
}
