// Runs the threads of a work group in turns. Each has a stack of its own, and runs until it meets a
// barrier or a warp's exchange.
#define RLXOPS_TURNS
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

namespace rlxops_blocks {

constexpr unsigned most_threads = 1024, stack_bytes = 1 << 16;
enum State { ready, at_barrier, in_warp, ended };
struct Thread { ucontext_t context; State state; unsigned mask; uint64_t offered; };

static Thread threads[most_threads];
alignas(64) static char stacks[most_threads][stack_bytes];
static ucontext_t scheduler;
static unsigned current, count;
static void (*body)(void **);
static void **arguments;

[[noreturn]] inline void fail(const char *reason) {
    fprintf(stderr, "%s\n", reason);
    abort();
}

inline void wait(State state, unsigned mask = 0) {
    threads[current].state = state;
    threads[current].mask = mask;
    swapcontext(&threads[current].context, &scheduler);
}

inline void start() {
    body(arguments);
    threads[current].state = ended;
}

// Frees the lanes that `thread` waits with, if all that have not ended are there.
inline bool release_warp(unsigned thread) {
    const unsigned first = thread & ~31u, mask = threads[thread].mask | 1u << thread % 32;
    for (int releasing = 0; releasing < 2; releasing++)
        for (unsigned lane = 0; lane < 32 && first + lane < count; lane++) {
            State &state = threads[first + lane].state;
            if (!(mask >> lane & 1) || state == ended) continue;
            if (releasing) state = ready;
            else if (state != in_warp) return false;
        }
    return true;
}

// `before_turn` tells the thread that is `current` which one it is.
inline void run_block(void (*before_turn)()) {
    for (unsigned i = 0; i < count; i++) {
        getcontext(&threads[i].context);
        threads[i].context.uc_stack.ss_sp = stacks[i];
        threads[i].context.uc_stack.ss_size = stack_bytes;
        threads[i].context.uc_link = &scheduler;
        makecontext(&threads[i].context, start, 0);
        threads[i].state = ready;
    }
    for (;;) {
        for (current = 0; current < count; current++) {
            if (threads[current].state != ready) continue;
            before_turn();
            swapcontext(&scheduler, &threads[current].context);
        }
        unsigned in_state[4] = {};
        for (unsigned i = 0; i < count; i++) in_state[threads[i].state]++;
        if (in_state[ended] == count) return;
        bool moved = !in_state[in_warp];
        for (unsigned i = 0; i < count; i++) {
            if (threads[i].state == in_warp) moved |= release_warp(i);
            else if (threads[i].state == at_barrier && !in_state[in_warp]) threads[i].state = ready;
        }
        if (!moved) fail("a warp waits for lanes that are at __syncthreads");
    }
}

}
