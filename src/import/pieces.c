#include "import/pieces.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum { PIECES_BEFORE_THREAD = 4, SLOTS = 4, THREAD_STACK_BYTES = 256 * 1024 };

struct slot {
    struct piece piece;
    char bytes[PIECE_BYTES];
};

struct pieces_reader {
    struct source *source;
    bool reads_ahead;
    size_t taken;
    struct slot *slots; /* a ring, while there is a thread; the source is then the thread's */
    sem_t vacant, filled;
    atomic_bool is_closing;
    pthread_t thread;
};

static struct piece read_piece(struct source *source, char *into) {
    size_t size = source_read(source, into, PIECE_BYTES);
    return (struct piece){.size = size, .file_offset = source->file->read_bytes[0]};
}

static void wait_for(sem_t *semaphore) {
    while (sem_wait(semaphore) != 0) {
        /* A signal interrupted it. */
    }
}

static void *read_ahead(void *argument) {
    struct pieces_reader *reader = argument;
    for (size_t next = PIECES_BEFORE_THREAD;; next++) {
        wait_for(&reader->vacant);
        if (reader->is_closing)
            break;
        struct slot *slot = &reader->slots[next % SLOTS];
        slot->piece = read_piece(reader->source, slot->bytes);
        bool is_last = slot->piece.size < PIECE_BYTES;
        sem_post(&reader->filled);
        if (is_last)
            break;
    }
    return NULL;
}

/* Where no thread is to be had, reading goes on without one. */
static void start_thread(struct pieces_reader *reader) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
    reader->slots = xcalloc(SLOTS, sizeof *reader->slots);
    if (pthread_create(&reader->thread, &attributes, read_ahead, reader) != 0) {
        free(reader->slots);
        reader->slots = NULL;
    }
    pthread_attr_destroy(&attributes);
}

struct pieces_reader *pieces_open(struct source *source) {
    struct pieces_reader *reader = xcalloc(1, sizeof *reader);
    reader->source = source;
    reader->reads_ahead = source->file->size_bytes && source->depth;
    sem_init(&reader->vacant, 0, SLOTS);
    sem_init(&reader->filled, 0, 0);
    return reader;
}

void pieces_close(struct pieces_reader *reader) {
    if (reader->slots) {
        reader->is_closing = true;
        sem_post(&reader->vacant);
        pthread_join(reader->thread, NULL);
    }
    sem_destroy(&reader->vacant);
    sem_destroy(&reader->filled);
    free(reader->slots);
    free(reader);
}

struct piece pieces_next(struct pieces_reader *reader, char *into) {
    size_t number = reader->taken++;
    if (number == PIECES_BEFORE_THREAD && reader->reads_ahead)
        start_thread(reader);
    if (!reader->slots)
        return read_piece(reader->source, into);
    wait_for(&reader->filled);
    const struct slot *slot = &reader->slots[number % SLOTS];
    struct piece piece = slot->piece;
    memcpy(into, slot->bytes, piece.size);
    sem_post(&reader->vacant);
    return piece;
}
