#include "base/kept.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* It comes just before the caller's bytes. */
struct links {
    _Alignas(max_align_t) struct links *previous;
    struct links *next;
};

static struct links list = {.previous = &list, .next = &list};
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void take_lock(void) {
    pthread_mutex_lock(&lock);
}

static void release_lock(void) {
    pthread_mutex_unlock(&lock);
}

/* A forked child is checked for leaks too, so it must get the list whole. */
static void prepare_for_forks(void) {
    pthread_atfork(take_lock, release_lock, release_lock);
}

void *kept_allocate(size_t size) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare_for_forks);
    struct links *links = malloc(sizeof *links + size);
    if (!links)
        return NULL;
    take_lock();
    *links = (struct links){.previous = &list, .next = list.next};
    list.next->previous = links;
    list.next = links;
    release_lock();
    return links + 1;
}

char *kept_text(const char *text, size_t length) {
    char *copy = kept_allocate(length + 1);
    if (!copy)
        return NULL;
    memcpy(copy, text, length);
    copy[length] = '\0';
    return copy;
}

void kept_free(void *memory) {
    if (!memory)
        return;
    struct links *links = (struct links *)memory - 1;
    take_lock();
    links->previous->next = links->next;
    links->next->previous = links->previous;
    release_lock();
    free(links);
}
