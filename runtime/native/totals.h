// A row of running totals. They are set aside every so many steps, so that a float64 sum's
// rounding errors grow with the length of a batch and not with the length of the whole.
#ifndef TOTALS_H
#define TOTALS_H

#include "tiles.h"

enum { BATCH_STEPS = 1024 };

typedef struct {
    wide_tile batch, earlier;
    const reduce_loops *loops;
    size_t width;
    int64_t steps;
} totals;

static inline void totals_begin(totals *t, const reduce_loops *loops, int64_t width) {
    t->loops = loops;
    t->width = (size_t)width;
    t->steps = 0;
    loops->start(&t->batch, t->width);
}

// Where the next step's values are to be joined.
static inline char *totals_next(totals *t) {
    if (t->steps && t->steps % BATCH_STEPS == 0) {
        if (t->steps == BATCH_STEPS) t->loops->start(&t->earlier, t->width);
        t->loops->merge(&t->earlier, &t->batch, t->width);
        t->loops->start(&t->batch, t->width);
    }
    t->steps++;
    return t->batch.bytes;
}

static inline char *totals_end(totals *t) {
    if (t->steps > BATCH_STEPS) t->loops->merge(&t->batch, &t->earlier, t->width);
    return t->batch.bytes;
}

#endif
