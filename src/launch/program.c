#include "launch/program.h"

#include <dirent.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"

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

static bool has_loader(Elf *elf, size_t part_count) {
    for (size_t i = 0; i < part_count; i++) {
        GElf_Phdr part;
        if (gelf_getphdr(elf, (int)i, &part) && part.p_type == PT_INTERP)
            return true;
    }
    return false;
}

static const char *obstacle_in_format(int descriptor) {
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(descriptor, ELF_C_READ, NULL);
    size_t part_count = 0;
    bool is_program = elf && elf_getphdrnum(elf, &part_count) == 0 && part_count;
    const char *obstacle = NULL;
    if (is_program && gelf_getclass(elf) == ELFCLASS32)
        obstacle = "is a 32-bit program, so memprof's 64-bit library cannot be loaded into it. Build it for 64 bits.";
    else if (is_program && !has_loader(elf, part_count))
        obstacle = "is statically linked, so memprof's library cannot be loaded into it. Link it dynamically.";
    elf_end(elf);
    return obstacle;
}

const char *program_obstacle(const char *name) {
    int descriptor = open_program(name);
    if (descriptor < 0)
        return NULL;
    struct stat status;
    const char *obstacle;
    if (fstat(descriptor, &status) == 0 && (status.st_mode & (S_ISUID | S_ISGID)))
        obstacle = "is setuid or setgid, so the loader ignores memprof's library. Record a copy without that bit.";
    else if (getuid() != 0 && fgetxattr(descriptor, "security.capability", NULL, 0) > 0)
        obstacle = "has file capabilities, so the loader ignores memprof's library. Record a copy without them.";
    else
        obstacle = obstacle_in_format(descriptor);
    close(descriptor);
    return obstacle;
}

/* The fields of /proc/PID/stat, numbered as in proc(5). */
enum { STATE = 3, PARENT = 4, THREADS = 20, START_TICKS = 22, MAPPED_BYTES = 23, CODE_START = 26, FIELDS };

struct process_status program_status(uint32_t pid) {
    char path[32], line[1024] = "";
    snprintf(path, sizeof path, "/proc/%u/stat", pid);
    FILE *file = fopen(path, "re");
    if (!file)
        return (struct process_status){0};
    bool has_line = fgets(line, sizeof line, file) != NULL;
    fclose(file);
    /* The line is "PID (NAME) STATE PARENT ...", and the name may itself hold brackets. */
    char *name_start = strchr(line, '('), *name_end = strrchr(line, ')');
    if (!has_line || !name_start || !name_end || strlen(name_end) <= 4)
        return (struct process_status){0};
    bool has_ended = name_end[2] == 'Z' || name_end[2] == 'X';
    uint64_t fields[FIELDS];
    char *next = name_end + 3;
    for (int field = STATE + 1; field < FIELDS; field++)
        fields[field] = strtoull(next, &next, 10);
    struct process_status status = {
        .runs = !has_ended || fields[THREADS] > 1,
        .is_busy = name_end[2] == 'R' || name_end[2] == 'D',
        .first_thread_has_ended = has_ended,
        .is_in_exec = fields[MAPPED_BYTES] && !fields[CODE_START],
        .parent = (uint32_t)fields[PARENT],
        .start_ticks = fields[START_TICKS],
    };
    size_t name_length = text_printable_size(name_start + 1, (size_t)(name_end - name_start - 1));
    snprintf(status.name, sizeof status.name, "%.*s", (int)name_length, name_start + 1);
    return status;
}

bool program_still_runs(uint32_t pid) {
    return program_status(pid).runs;
}

uint32_t program_other_thread(uint32_t pid) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%u/task", pid);
    DIR *listing = opendir(path);
    if (!listing)
        return pid;
    uint32_t other = pid;
    for (struct dirent *entry = readdir(listing); entry && other == pid; entry = readdir(listing))
        if (entry->d_name[0] != '.')
            other = (uint32_t)strtoul(entry->d_name, NULL, 10);
    closedir(listing);
    return other;
}

bool program_descends_from(uint32_t pid, uint32_t ancestor) {
    enum { MOST_GENERATIONS = 16 };
    for (int generation = 0; pid && generation < MOST_GENERATIONS; generation++) {
        pid = program_status(pid).parent;
        if (pid == ancestor)
            return true;
    }
    return false;
}
