// What differs between Windows and POSIX systems. On Windows, MinGW's own library gives pthreads.
#ifndef SYSTEM_H
#define SYSTEM_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

typedef void (*fork_handler)(void);

// Fresh pages, or NULL.
void *map_pages(size_t bytes);
void unmap_pages(void *pages, size_t bytes);

void *allocate_aligned(size_t alignment, size_t bytes);
void free_aligned(void *memory);

bool on_fork(fork_handler before, fork_handler in_parent, fork_handler in_child);
// The thread runs until the process ends, and takes none of the program's signals.
bool start_daemon(void *(*serve)(void *), void *argument);
// Whether this thread is one in which the program handles its signals.
bool handles_signals(void);

#endif
