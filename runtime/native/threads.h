// Runs numbered tasks on the calling thread and a pool of workers.
#ifndef THREADS_H
#define THREADS_H

#include "stopping.h"

enum {
    // Elements in a piece of work that is worth handing to another thread.
    GRAIN = 16384,
    // Each thread has this much for its own use while it runs a task.
    SCRATCH_BYTES = 896 * 1024,
};

typedef void (*task_function)(const void *job, int64_t task, void *scratch);

// Returns when every task is done, or with the status that stopped them. Which thread runs which
// task is left to chance.
int run_tasks(task_function function, const void *job, int64_t tasks);

#endif
