// Chooses the types and loops of a reduction or a pool, so that its result is rounded once and no
// step on the way leaves the range.
//
// A linear op first runs on plain float64 totals. If the processor then flags an overflow or an
// underflow that matters, the call is done again on pairs.
#ifndef METHOD_H
#define METHOD_H

#include "stopping.h"
#include "tiles.h"

// Stops the first run. No caller sees it.
enum { OUT_OF_RANGE = -1 };

typedef struct {
    const reduce_loops *loops;
    // What the loops take, and how the values' dtype gets there if it is another.
    element type;
    convert_loop load;
    operand output;
    bool finishes;
    // The flags that make the totals wrong.
    float_flags watched;
} method;

int choose_method(method *chosen, const reduce_op *op, int values_dtype, const rlx_array *out,
                  bool needs_pairs, const convert_kernels *kernels);

// Totals are joined between these two. Other work may raise the flags without harm.
static inline void begin_watching(const method *m) {
    if (m->watched) clear_flags(m->watched);
}

static inline void end_watching(const method *m) {
    if (m->watched && raised_flags(m->watched)) stop_run(OUT_OF_RANGE);
}

#endif
