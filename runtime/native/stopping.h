// Ends a run of tasks early: when the program's poll asks for that, or one of the tasks does.
#ifndef STOPPING_H
#define STOPPING_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "float_mode.h"

// One thread's part in a run of tasks.
typedef struct participant {
    // Shared by the run's threads. Anything but RLX_OK stops them.
    atomic_int *status;
    // Only the caller polls, and it does so in its own float mode.
    bool polls;
    float_mode callers_mode;
    int64_t next_poll;
    // Whether the poll forked, and this is the child, which has none of the run's workers.
    bool has_lost_workers;
    // The run from whose poll this one was started, if any.
    struct participant *outer;
} participant;

void join_run(participant *own);
void leave_run(const participant *own);
// Otherwise the time to the first poll counts from the first check.
void start_clock(participant *own);

// The first status to be given is the run's.
void stop_run(int status);
// Polls, if that is due. Once this is true, a task returns soon and its output does not matter.
bool is_stopped(void);

// In elements. The slowest op takes a fraction of a second for these, and the fastest far longer
// than `is_stopped` does.
enum { WORK_PER_CHECK = 1 << 16, WORK_PER_STEP = 64 };

// For inner loops. A task starts `work` at 0, and reports the elements of each step.
static inline bool is_stopped_after(int64_t *work, int64_t elements) {
    if ((*work += elements + WORK_PER_STEP) < WORK_PER_CHECK) return false;
    if (is_stopped()) return true;
    *work = 0;
    return false;
}

#endif
