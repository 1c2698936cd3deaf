/* Copies a running job's spool as `memprof dump` does. Prints for how many milliseconds that held the job back, and how
 * many a plain copy of all of it takes, into memory that is ready. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "format/spool_copy.h"

int main(int count, char **words) {
    struct spool_copy copy;
    struct error error = {"name a spool"};
    if (count != 2 || !spool_copy_file(&copy, words[1], &error)) {
        fprintf(stderr, "%s\n", error.text);
        return 1;
    }
    void *spool = mmap(NULL, copy.size_bytes, PROT_READ, MAP_SHARED | MAP_POPULATE, open(words[1], O_RDONLY), 0);
    if (spool == MAP_FAILED)
        return 1;
    uint64_t start_ns = clock_now_ns();
    memcpy(copy.header, spool, copy.size_bytes);
    uint64_t whole_ns = clock_now_ns() - start_ns;
    printf("result %f %f\n", (double)copy.pause_ns / NS_PER_MS, (double)whole_ns / NS_PER_MS);
    return 0;
}
