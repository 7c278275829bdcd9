#define _GNU_SOURCE
#include "stopping.h"

#include <time.h>
#include <unistd.h>

#include "rlxops.h"
#include "system.h"

enum { POLL_MILLISECONDS = 50 };

static _Atomic rlx_poll installed_poll;
static _Thread_local participant *current;

void rlx_set_poll(rlx_poll poll) { installed_poll = poll; }

void join_run(participant *own) {
    participant **place = &current;
    own->outer = *place;
    *place = own;
}

void leave_run(const participant *own) { current = own->outer; }

void stop_run(int status) {
    int running = RLX_OK;
    atomic_compare_exchange_strong(current->status, &running, status);
}

static int64_t milliseconds(void) {
    struct timespec now;
#ifdef CLOCK_MONOTONIC_COARSE
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
#else
    clock_gettime(CLOCK_MONOTONIC, &now);
#endif
    return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

void start_clock(participant *own) { own->next_poll = milliseconds() + POLL_MILLISECONDS; }

static void ask(participant *own) {
    const rlx_poll poll = installed_poll;
    if (!(own->polls = poll && handles_signals())) return;
    const pid_t process = getpid();
    const float_mode ours = enter_default_float_mode();
    restore_float_mode(own->callers_mode);
    const bool is_interrupted = poll();
    own->callers_mode = enter_default_float_mode();
    restore_float_mode(ours);
    own->has_lost_workers = getpid() != process;
    // This overrules a task's own reason, after which the call would go on.
    if (is_interrupted || own->has_lost_workers) *own->status = RLX_ERROR_INTERRUPTED;
}

bool is_stopped(void) {
    participant *own = current;
    if (own->polls && *own->status == RLX_OK) {
        if (own->next_poll && milliseconds() < own->next_poll) return false;
        if (own->next_poll) ask(own);
        start_clock(own);
    }
    return *own->status != RLX_OK;
}
