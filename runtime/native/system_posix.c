#define _GNU_SOURCE
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#if defined(__linux__)
#include <sys/syscall.h>
#elif !defined(__APPLE__)
#include <pthread_np.h>
#endif

#include "system.h"

void *map_pages(size_t bytes) {
    void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) return NULL;
#ifdef MADV_HUGEPAGE
    enum { HUGE_PAGE = 2 * 1024 * 1024 };
    if (bytes >= 2 * HUGE_PAGE) madvise(pages, bytes, MADV_HUGEPAGE);
#endif
    return pages;
}

void unmap_pages(void *pages, size_t bytes) { munmap(pages, bytes); }

void *allocate_aligned(size_t alignment, size_t bytes) { return aligned_alloc(alignment, bytes); }

void free_aligned(void *memory) { free(memory); }

bool on_fork(fork_handler before, fork_handler in_parent, fork_handler in_child) {
    return pthread_atfork(before, in_parent, in_child) == 0;
}

bool start_daemon(void *(*serve)(void *), void *argument) {
    sigset_t all, callers;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    pthread_t thread;
    const bool started = pthread_create(&thread, NULL, serve, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    if (started) {
#ifdef __linux__
        pthread_setname_np(thread, "rlxops");
#endif
        pthread_detach(thread);
    }
    return started;
}

bool handles_signals(void) {
#ifdef __linux__
    return syscall(SYS_gettid) == getpid();
#else
    return pthread_main_np() == 1;
#endif
}
