// Takes values out of a phase: into totals, slots, kept values and results.
#include <math.h>

#include "../stopping.h"
#include "rows.h"

#define EACH_SINK(phase, port) \
    for (const rlx_port *port = (phase)->sinks; port < (phase)->sinks + (phase)->sink_count; port++)

// A plain sum is looked at when it ends. A product may have vanished by then, and a scan been
// stored.
static const reduce_loops *loops_for(const row_job *job, int opcode, int dtype, bool is_wary) {
    const reduce_op *op = job->arrays.isa->reduce->reduce(opcode);
    const element type = element_of(dtype);
    const bool takes_pairs = (type == F32 || type == F64) && (is_wary || op->may_underflow);
    return takes_pairs && op->on_pairs[type] ? op->on_pairs[type] : op->loops[type];
}

static const reduce_loops *loops_of(const row_job *job, const block *b, const rlx_port *port) {
    return loops_for(job, port->detail, port->way == RLX_WAY_FIRST ? RLX_INT64 : port->dtype,
                     port->way == RLX_WAY_SEGMENTS || is_for_all_rows(job, b));
}

static const reduce_loops *loops_of_scan(const row_job *job, const rlx_step *step) {
    return loops_for(job, (int)(step->constant >> 8 & 0xFFFFFF), (int)(step->constant & 0xFF),
                     true);
}

static void narrow(const row_job *job, void *to, const void *totals, int64_t count, element total,
                   int dtype) {
    if (total == element_of(dtype)) {
        memcpy(to, totals, (size_t)(count * element_size(total)));
    } else {
        job->arrays.isa->convert->store[total][dtype](to, totals, (size_t)count);
    }
}

void start_totals(const row_job *job, const block *b, const rlx_phase *phase, char *totals) {
    EACH_SINK(phase, port) {
        if (is_joined(port))
            loops_of(job, b, port)->start(slot_of(job, totals, port->number), (size_t)b->rows);
    }
}

void start_scans(const row_job *job, const block *b, const rlx_phase *phase, char *totals) {
    for (const rlx_step *step = phase->steps; step < phase->steps + phase->step_count; step++)
        if (step->loop == RLX_STEP_SCAN)
            loops_of_scan(job, step)->start(slot_of(job, totals, (int)(step->constant >> 32)),
                                            (size_t)b->rows);
}

void scan_tile(const row_job *job, worker *w, const block *b, const rlx_step *step,
               const row_tile *t, char *totals) {
    const reduce_loops *loops = loops_of_scan(job, step);
    const int dtype = (int)(step->constant & 0xFF);
    const int64_t size = element_size(loops->total), count = t->runs * t->run_length;
    const bool backwards = job->rows->is_reversed;
    char *carries = slot_of(job, totals, (int)(step->constant >> 32));
    for (int64_t turn = 0; turn < t->runs; turn++) {
        const int64_t run = backwards ? t->runs - 1 - turn : turn, start = run * t->run_length;
        const void *values = (char *)w->addresses[step->inputs[0]] + start * dtype_size(dtype);
        if (job->is_across) {
            loops->add_rows(carries, &values, 1, (size_t)b->rows);
            memcpy(w->totals.bytes + start * size, carries, (size_t)(b->rows * size));
        } else {
            loops->scan(carries + (t->row + run) * size, w->totals.bytes + start * size, values,
                        (size_t)t->run_length, backwards);
        }
    }
    if (loops->total == PAIR) loops->finish(&w->totals, (size_t)count, NULL, 1);
    w->addresses[step->output] = home_of(job, w, step->output);
    narrow(job, w->addresses[step->output], &w->totals, count, loops->total, dtype);
}

// Where a tile lies in the space that holds it whole.
typedef struct {
    const space *within;
    int64_t offset, position;
} whereabouts;

static whereabouts find(const row_job *job, const operand *array, const row_tile *t) {
    if (job->runs > 1) return (whereabouts){&job->both, 0, t->outer * t->run_length};
    return (whereabouts){&job->inner, space_offset(&job->outer, array->index, t->outer), t->inner};
}

static const operand *result_of(const row_job *job, const rlx_port *port) {
    return &job->arrays.operands[job->input_count + port->number];
}

void aim_tile(const row_job *job, worker *w, const block *b, const rlx_phase *phase,
              const row_tile *t) {
    EACH_SINK(phase, port) {
        if (port->way == RLX_WAY_KEPT) w->targets[port - phase->sinks] = kept_at(job, b, port, t);
        if (port->way != RLX_WAY_ARRAY) continue;
        const operand *result = result_of(job, port);
        const whereabouts at = find(job, result, t);
        void *target =
            job->is_plain[result->index]
                ? plain_run(job, result, t)
                : in_place(result, at.within, at.offset, at.position, t->runs * t->run_length);
        w->targets[port - phase->sinks] = job->arrays.delays_stores ? NULL : target;
    }
}

static void join(const row_job *job, const reduce_loops *loops, char *totals, const char *values,
                 int64_t size, const row_tile *t) {
    const size_t length = (size_t)t->run_length;
    const int64_t total_size = element_size(loops->total), run_bytes = t->run_length * size;
    const int64_t most = job->is_across ? LINES : MOST_RUNS;
    for (int64_t run = 0, count; run < t->runs; run += count, values += count * run_bytes) {
        char *own = totals + (t->row + run) * total_size;
        count = smaller(most, t->runs - run);
        if (job->is_across) {
            const void *lines[LINES];
            for (int line = 0; line < count; line++) lines[line] = values + line * run_bytes;
            loops->add_rows(totals, lines, (int)count, length);
        } else if (job->runs > 1) {
            loops->fold_runs(own, values, (size_t)count, length);
        } else {
            loops->fold(own, values, length);
        }
    }
}

static void find_first(const row_job *job, int64_t *firsts, const uint8_t *truths,
                       const row_tile *t) {
    for (int64_t run = 0; run < t->runs; run++, truths += t->run_length) {
        if (job->is_across) {
            for (int64_t row = 0; row < t->run_length; row++)
                firsts[row] = smaller(firsts[row], truths[row] ? t->place + run : INT64_MAX);
        } else if (firsts[t->row + run] == INT64_MAX) {
            const uint8_t *found = memchr(truths, 1, (size_t)t->run_length);
            if (found) firsts[t->row + run] = t->place + (found - truths);
        }
    }
}

static void pick(const row_job *job, const block *b, const rlx_port *port, const char *values,
                 const row_tile *t) {
    const int64_t rows = job->is_across ? t->run_length : t->runs, size = dtype_size(port->dtype);
    const int64_t length = job->is_across ? t->runs : t->run_length;
    const int64_t *chosen = (int64_t *)slot_of(job, b->slots, port->detail) + t->row;
    for (int64_t row = 0; row < rows; row++) {
        if ((uint64_t)chosen[row] - (uint64_t)t->place >= (uint64_t)length) continue;
        const int64_t place = chosen[row] - t->place;
        const int64_t lane = job->is_across ? place * rows + row : row * length + place;
        memcpy(slot_of(job, b->slots, port->number) + (t->row + row) * size, values + lane * size,
               (size_t)size);
    }
}

bool drain_tile(const row_job *job, worker *w, const block *b, const rlx_phase *phase,
                const row_tile *t, char *totals) {
    const int64_t count = t->runs * t->run_length;
    EACH_SINK(phase, port) {
        const void *values = w->addresses[port->home];
        void *target = w->targets[port - phase->sinks];
        const int64_t size = dtype_size(port->dtype);
        if (port->way == RLX_WAY_CHECK) {
            if (any(values, count)) return false;
        } else if (port->way == RLX_WAY_KEPT) {
            if (values != target) memcpy(target, values, (size_t)(count * size));
        } else if (port->way == RLX_WAY_ARRAY) {
            if (values == target) continue;
            const whereabouts at = find(job, result_of(job, port), t);
            write_tile(result_of(job, port), at.within, at.offset, at.position, count, values,
                       &w->gathered);
        } else if (port->way == RLX_WAY_FIRST) {
            find_first(job, (int64_t *)slot_of(job, totals, port->number), values, t);
        } else if (port->way == RLX_WAY_AT) {
            pick(job, b, port, values, t);
        } else {
            join(job, loops_of(job, b, port), slot_of(job, totals, port->number), values, size, t);
        }
    }
    return true;
}

bool drain_rows(const row_job *job, worker *w, const block *b, const rlx_phase *phase) {
    EACH_SINK(phase, port) {
        const void *values = w->addresses[port->home];
        if (port->way == RLX_WAY_CHECK) {
            if (any(values, b->rows)) return false;
        } else if (port->way == RLX_WAY_ARRAY) {
            write_tile(result_of(job, port), job->is_across ? &job->inner : &job->outer, 0,
                       b->first, b->rows, values, &w->gathered);
        } else if (values != slot_of(job, b->slots, port->number)) {
            memcpy(slot_of(job, b->slots, port->number), values,
                   (size_t)(b->rows * dtype_size(port->dtype)));
        }
    }
    return true;
}

void merge_segments(const row_job *job, worker *w, const block *b, const rlx_phase *phase,
                    char *partials, int64_t segments, int64_t stride) {
    start_totals(job, b, phase, b->slots);
    EACH_SINK(phase, port) {
        if (!is_joined(port)) continue;
        const reduce_loops *loops = loops_of(job, b, port);
        const size_t bytes = (size_t)(b->rows * element_size(loops->total));
        char *whole = slot_of(job, b->slots, port->number);
        for (int64_t turn = 0; turn < segments; turn++) {
            const int64_t index = job->rows->is_reversed ? segments - 1 - turn : turn;
            char *own = slot_of(job, partials + index * stride, port->number);
            // A scan goes on from the total of the segments before.
            memcpy(&w->totals, own, bytes);
            memcpy(own, whole, bytes);
            loops->merge(whole, &w->totals, (size_t)b->rows);
        }
    }
}

static bool are_finite(const double *totals, int64_t count) {
    bool found = true;
    for (int64_t row = 0; row < count; row++) found &= fabs(totals[row]) < INFINITY;
    return found;
}

bool finish_totals(const row_job *job, worker *w, const block *b, const rlx_phase *phase) {
    EACH_SINK(phase, port) {
        if (port->way == RLX_WAY_AT) {
            const uint64_t *chosen = (uint64_t *)slot_of(job, b->slots, port->detail);
            for (int64_t row = 0; row < b->rows; row++)
                if (chosen[row] >= (uint64_t)job->length) return stop_run(RLX_ERROR_PLACE), false;
        } else if (port->way == RLX_WAY_FIRST) {
            int64_t *firsts = (int64_t *)slot_of(job, b->slots, port->number);
            for (int64_t row = 0; row < b->rows; row++)
                firsts[row] = smaller(firsts[row], job->length);
        } else if (port->way == RLX_WAY_TOTAL) {
            const reduce_loops *loops = loops_of(job, b, port);
            char *slot = slot_of(job, b->slots, port->number);
            const bool may_overflow = loops != loops_for(job, port->detail, port->dtype, true);
            if (may_overflow && !are_finite((double *)slot, b->rows)) return false;
            loops->finish(slot, (size_t)b->rows, NULL, (double)job->length);
            memcpy(&w->totals, slot, (size_t)(b->rows * element_size(loops->total)));
            narrow(job, slot, &w->totals, b->rows, loops->total, port->dtype);
        }
    }
    return true;
}
