#define _GNU_SOURCE
#include "threads.h"

#include <sched.h>
#include <stdatomic.h>
#include <time.h>

#include "cpus.h"
#include "kernels.h"
#include "system.h"

enum { MAX_THREADS = 1024, SPINS_PER_CHECK = 32 };
// Long enough to bridge the gap between two calls from Python.
static const int64_t SPIN_NANOSECONDS = 100000;

// Only the caller makes a worker INVITED, and only the worker makes itself WORKING or ASLEEP.
enum { IDLE, ASLEEP, INVITED, WORKING };

// Seat 0 is the caller's. A thread starts on its own share of the tasks, so that repeated calls
// find their data in the same core's cache, and then helps with the others.
typedef struct {
    // All that changes with a job is in one cache line, since each move between cores takes as
    // long as a few thousand elements do.
    _Alignas(CACHE_LINE) atomic_int state;
    int participants;
    task_function function;
    const void *job;
    atomic_int *status;
    _Atomic int64_t next_task;
    int64_t end_task;
    void *scratch;
    _Alignas(CACHE_LINE) pthread_mutex_t mutex;
    pthread_cond_t wake;
} seat;

static seat seats[MAX_THREADS];

static struct {
    // Held by the caller whose job is in the pool, and guarding `workers`.
    _Alignas(CACHE_LINE) atomic_bool is_taken;
    int workers;
} pool;

static atomic_int requested_threads, usable_cpus;
static pthread_once_t set_up_once = PTHREAD_ONCE_INIT;
static pthread_key_t scratch_key;
static bool is_set_up;

// The child of a fork has only the thread that forked, and may be given other CPUs.
static void forget_workers(void) {
    pool.workers = 0;
    pool.is_taken = false;
    usable_cpus = 0;
}

static void set_up(void) {
    is_set_up = pthread_key_create(&scratch_key, free_aligned) == 0 &&
                on_fork(NULL, NULL, forget_workers);
}

int rlx_set_threads(int count) {
    if (count < 0 || count > MAX_THREADS) return RLX_ERROR_ARGUMENT;
    requested_threads = count;
    usable_cpus = 0;
    return RLX_OK;
}

int rlx_threads(void) {
    pthread_once(&set_up_once, set_up);
    int count = requested_threads;
    if (!count && !(count = usable_cpus)) usable_cpus = count = count_usable_cpus();
    return count < MAX_THREADS ? count : MAX_THREADS;
}

static inline void relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

static int64_t nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

// A long task checks for itself, and a short one would feel the clock.
static bool stops_after_task(int64_t earlier_tasks, const atomic_int *status) {
    enum { TASKS_PER_CHECK = WORK_PER_CHECK / GRAIN };
    return (earlier_tasks + 1) % TASKS_PER_CHECK ? *status != RLX_OK : is_stopped();
}

static void work(const seat *own, void *scratch) {
    int64_t done = 0;
    for (int turn = 0; turn < own->participants; turn++) {
        seat *share = &seats[(own - seats + turn) % own->participants];
        for (int64_t task;
             share->next_task < share->end_task && (task = share->next_task++) < share->end_task;) {
            own->function(own->job, task, scratch);
            if (stops_after_task(done++, own->status)) return;
        }
    }
}

static bool change_state(seat *worker, int from, int to) {
    return worker->state == from && atomic_compare_exchange_strong(&worker->state, &from, to);
}

// Gives false after a sleep.
static bool accept_invitation(seat *own) {
    for (const int64_t deadline = nanoseconds() + SPIN_NANOSECONDS; nanoseconds() < deadline;) {
        for (int spin = 0; spin < SPINS_PER_CHECK; spin++) {
            if (change_state(own, INVITED, WORKING)) return true;
            relax();
        }
    }
    pthread_mutex_lock(&own->mutex);
    change_state(own, IDLE, ASLEEP);
    while (own->state == ASLEEP) pthread_cond_wait(&own->wake, &own->mutex);
    pthread_mutex_unlock(&own->mutex);
    return false;
}

static void invite(seat *worker) {
    if (atomic_exchange(&worker->state, INVITED) == ASLEEP) {
        pthread_mutex_lock(&worker->mutex);
        pthread_mutex_unlock(&worker->mutex);
        pthread_cond_signal(&worker->wake);
    }
}

// A worker that has not woken yet is not waited for. One that is in a task may need this core.
static void dismiss(seat *worker, const participant *caller) {
    if (caller->has_lost_workers || change_state(worker, INVITED, IDLE)) return;
    for (int64_t spins = 0; worker->state == WORKING; spins++) {
        if (spins < 64 * SPINS_PER_CHECK) {
            relax();
        } else if (is_stopped() && caller->has_lost_workers) {
            return;
        } else {
            sched_yield();
        }
    }
}

static void *serve(void *argument) {
    seat *own = argument;
    participant worker = {0};
    join_run(&worker);
    enter_default_float_mode();
    for (;;) {
        if (!accept_invitation(own)) continue;
        worker.status = own->status;
        work(own, own->scratch);
        atomic_store_explicit(&own->state, IDLE, memory_order_release);
    }
    return NULL;
}

static bool start_worker(seat *own) {
    if (!own->scratch) own->scratch = allocate_aligned(CACHE_LINE, SCRATCH_BYTES);
    if (!own->scratch) return false;
    own->state = IDLE;
    pthread_mutex_init(&own->mutex, NULL);
    pthread_cond_init(&own->wake, NULL);
    return start_daemon(serve, own);
}

static void run_in_pool(task_function function, const void *job, int64_t tasks, int threads,
                        const participant *caller, void *scratch) {
    while (pool.workers + 1 < threads && start_worker(&seats[pool.workers + 1])) pool.workers++;
    const int participants = threads < pool.workers + 1 ? threads : pool.workers + 1;
    for (int index = 0; index < participants; index++) {
        seat *each = &seats[index];
        each->participants = participants;
        each->function = function;
        each->job = job;
        each->status = caller->status;
        atomic_store_explicit(&each->next_task, tasks * index / participants, memory_order_relaxed);
        each->end_task = tasks * (index + 1) / participants;
    }
    for (int index = 1; index < participants; index++) invite(&seats[index]);
    work(&seats[0], scratch);
    for (int index = 1; index < participants; index++) dismiss(&seats[index], caller);
}

static void *callers_scratch(void) {
    pthread_once(&set_up_once, set_up);
    if (!is_set_up) return NULL;
    void *scratch = pthread_getspecific(scratch_key);
    if (!scratch && (scratch = allocate_aligned(CACHE_LINE, SCRATCH_BYTES)) &&
        pthread_setspecific(scratch_key, scratch)) {
        free_aligned(scratch);
        return NULL;
    }
    return scratch;
}

int run_tasks(task_function function, const void *job, int64_t tasks) {
    // Workers read this often, so nothing that changes shares its line.
    struct {
        _Alignas(CACHE_LINE) atomic_int status;
    } run = {RLX_OK};
    participant caller = {.status = &run.status, .polls = true};
    join_run(&caller);
    // A call from a poll finds the thread's own scratch in use.
    void *scratch = caller.outer ? allocate_aligned(CACHE_LINE, SCRATCH_BYTES) : callers_scratch();
    const int threads = tasks > 1 ? rlx_threads() : 1;
    caller.callers_mode = enter_default_float_mode();
    if (tasks > 1) start_clock(&caller);
    if (!scratch) {
        run.status = RLX_ERROR_MEMORY;
    } else if (threads > 1 && !atomic_exchange(&pool.is_taken, true)) {
        run_in_pool(function, job, tasks, tasks < threads ? (int)tasks : threads, &caller, scratch);
        if (!caller.has_lost_workers) pool.is_taken = false;
    } else {
        // If another call has the pool, the cores are busy already, so this one works alone.
        for (int64_t task = 0; task < tasks; task++) {
            function(job, task, scratch);
            if (stops_after_task(task, &run.status)) break;
        }
    }
    restore_float_mode(caller.callers_mode);
    if (caller.outer) free_aligned(scratch);
    leave_run(&caller);
    return run.status;
}
