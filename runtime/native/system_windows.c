#include <malloc.h>
#include <windows.h>

#include "cpus.h"
#include "system.h"

void *map_pages(size_t bytes) {
    return VirtualAlloc(NULL, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

void unmap_pages(void *pages, size_t bytes) {
    (void)bytes;
    VirtualFree(pages, 0, MEM_RELEASE);
}

void *allocate_aligned(size_t alignment, size_t bytes) { return _aligned_malloc(bytes, alignment); }

void free_aligned(void *memory) { _aligned_free(memory); }

bool on_fork(fork_handler before, fork_handler in_parent, fork_handler in_child) {
    (void)before, (void)in_parent, (void)in_child;
    return true;
}

bool start_daemon(void *(*serve)(void *), void *argument) {
    // The library must stay loaded for as long as the thread runs.
    static HMODULE library;
    const DWORD flags = GET_MODULE_HANDLE_EX_FLAG_PIN | GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS;
    pthread_t thread;
    return GetModuleHandleExA(flags, (const char *)&library, &library) &&
           pthread_create(&thread, NULL, serve, argument) == 0 && pthread_detach(thread) == 0;
}

// Windows has no main thread, so the poll itself must tell.
bool handles_signals(void) { return true; }

int count_usable_cpus(void) { return pthread_num_processors_np(); }
