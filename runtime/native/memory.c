// A bounded pool of large blocks. Fresh pages fault in one by one, which costs more than most ops.
#include "rlxops.h"
#include "system.h"

// Memory starts on a page. If an output starts a little further into its page than an input does,
// each load looks as if it overlapped the store before it, and a streaming loop runs at half speed.
enum { HEADER_BYTES = 4096, GRANULE = 64 * 1024 };

typedef struct block {
    size_t bytes;
    struct block *older;
} block;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t fork_guard_once = PTHREAD_ONCE_INIT;
static block *newest_idle;
static size_t idle_bytes, idle_limit = (size_t)256 << 20;

static void take_mutex(void) { pthread_mutex_lock(&mutex); }
static void unlock(void) { pthread_mutex_unlock(&mutex); }
static void guard_forks(void) { on_fork(take_mutex, unlock, unlock); }

static void lock(void) {
    pthread_once(&fork_guard_once, guard_forks);
    take_mutex();
}

// Keeps the newest blocks that fit the limit.
static void trim(size_t limit) {
    idle_bytes = 0;
    for (block **link = &newest_idle, *idle; (idle = *link);) {
        if (idle->bytes <= limit - idle_bytes) {
            idle_bytes += idle->bytes;
            link = &idle->older;
        } else {
            *link = idle->older;
            unmap_pages(idle, idle->bytes);
        }
    }
}

static block *take_idle(size_t bytes) {
    for (block **link = &newest_idle, *idle; (idle = *link); link = &idle->older) {
        if (idle->bytes >= bytes && idle->bytes - bytes <= bytes / 8) {
            *link = idle->older;
            idle_bytes -= idle->bytes;
            return idle;
        }
    }
    return NULL;
}

static block *map_block(size_t bytes) {
    block *fresh = map_pages(bytes);
    if (fresh) fresh->bytes = bytes;
    return fresh;
}

void *rlx_allocate(size_t bytes) {
    if (bytes > SIZE_MAX / 2) return NULL;
    bytes = (bytes + HEADER_BYTES + GRANULE - 1) / GRANULE * GRANULE;
    lock();
    block *found = take_idle(bytes);
    if (!found && !(found = map_block(bytes))) {
        trim(0);
        found = map_block(bytes);
    }
    unlock();
    return found ? (char *)found + HEADER_BYTES : NULL;
}

void rlx_release(void *memory) {
    if (!memory) return;
    block *released = (void *)((char *)memory - HEADER_BYTES);
    lock();
    released->older = newest_idle;
    newest_idle = released;
    if ((idle_bytes += released->bytes) > idle_limit) trim(idle_limit);
    unlock();
}

void rlx_set_pool_limit(size_t bytes) {
    lock();
    trim(idle_limit = bytes);
    unlock();
}

size_t rlx_pooled_bytes(void) {
    lock();
    const size_t bytes = idle_bytes;
    unlock();
    return bytes;
}
