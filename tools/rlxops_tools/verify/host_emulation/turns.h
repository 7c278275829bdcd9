// Runs the threads of a work group in turns. Each has a stack of its own, and runs until it meets a
// barrier or a warp's exchange.
#define RLXOPS_TURNS
// Its longjmp would refuse to go to another stack. swapcontext can, but makes a system call each time.
#undef _FORTIFY_SOURCE
#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

namespace rlxops_blocks {

constexpr unsigned most_threads = 1024, stack_bytes = 1 << 16;
enum State { ready, at_barrier, in_warp, ended };
struct Thread { jmp_buf place; bool has_started; State state; unsigned mask; uint64_t offered; };

static Thread threads[most_threads];
alignas(64) static char stacks[most_threads][stack_bytes];
static jmp_buf scheduler;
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
    if (!_setjmp(threads[current].place)) _longjmp(scheduler, 1);
}

// A thread goes on to serve the next block.
inline void start() {
    for (;; wait(ended)) body(arguments);
}

inline void take_turn() {
    if (_setjmp(scheduler)) return;
    if (threads[current].has_started) _longjmp(threads[current].place, 1);
    threads[current].has_started = true;
    ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = stacks[current];
    context.uc_stack.ss_size = stack_bytes;
    context.uc_link = nullptr;
    makecontext(&context, start, 0);
    setcontext(&context);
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
    for (unsigned i = 0; i < count; i++) threads[i].state = ready;
    for (;;) {
        for (current = 0; current < count; current++) {
            if (threads[current].state != ready) continue;
            before_turn();
            take_turn();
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
