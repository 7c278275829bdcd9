// Brings values into a phase.
#include "rows.h"

// One value for each run.
static void *spread(const row_job *job, worker *w, const rlx_port *port, const void *values,
                    const row_tile *t) {
    const map_kernels *map = job->arrays.isa->map;
    const bool repeats = (port->detail || w->compiled) && map->repeat_length && t->runs == 1;
    const int64_t size = dtype_size(port->dtype),
                  times = repeats ? map->repeat_length : t->run_length;
    void *home = home_of(job, w, port->home);
    w->repeats[port->home] = repeats;
    job->arrays.isa->copy(&(row_copy){home, values, t->runs, times, times * size, size, size, 0},
                          size);
    return home;
}

static const void *from_array(const row_job *job, worker *w, const rlx_port *port,
                              const row_tile *t) {
    const operand *input = &job->arrays.operands[port->number];
    if (job->is_plain[port->number]) return plain_run(job, input, t);
    tile_buffers buffers = {home_of(job, w, port->home), &w->gathered, &w->held[port->home]};
    if (job->is_same_along_inner[port->number]) {
        buffers.values = &w->singles;
        buffers.held->address = NULL;
        return spread(job, w, port, read_into(input, &job->outer, 0, t->outer, t->runs, buffers),
                      t);
    }
    if (job->runs == 1) {
        const int64_t offset = space_offset(&job->outer, input->index, t->outer);
        return read_into(input, &job->inner, offset, t->inner, t->run_length, buffers);
    }
    // A sweep's first tile has the most runs.
    if (job->is_same_along_outer[port->number] && !t->is_first) return w->addresses[port->home];
    return read_into(input, &job->both, 0, t->outer * t->run_length, t->runs * t->run_length,
                     buffers);
}

static const void *from_slot(const row_job *job, worker *w, const char *slot, const rlx_port *port,
                             const row_tile *t) {
    const int64_t size = dtype_size(port->dtype), bytes = t->run_length * size;
    if (!job->is_across) return spread(job, w, port, slot + t->row * size, t);
    if (job->runs == 1) return slot;
    char *home = home_of(job, w, port->home);
    for (int64_t run = 0; t->is_first && run < t->runs; run++)
        memcpy(home + run * bytes, slot, (size_t)bytes);
    return home;
}

static const void *places(const row_job *job, int64_t *home, const row_tile *t) {
    for (int64_t run = 0; run < t->runs; run++)
        for (int64_t lane = 0; lane < t->run_length; lane++)
            home[run * t->run_length + lane] = t->place + (job->is_across ? run : lane);
    return home;
}

static const void *one_hot(const row_job *job, uint8_t *home, const int64_t *chosen,
                           const row_tile *t) {
    const int64_t rows = job->is_across ? t->run_length : t->runs;
    const int64_t length = job->is_across ? t->runs : t->run_length;
    memset(home, 0, (size_t)(rows * length));
    for (int64_t row = 0; row < rows; row++) {
        const uint64_t place = (uint64_t)chosen[t->row + row] - (uint64_t)t->place;
        if (place < (uint64_t)length)
            home[job->is_across ? (int64_t)place * rows + row : row * length + (int64_t)place] = 1;
    }
    return home;
}

void load_tile(const row_job *job, worker *w, const block *b, const rlx_phase *phase,
               const row_tile *t) {
    for (const rlx_port *port = phase->sources; port < phase->sources + phase->source_count;
         port++) {
        void *home = home_of(job, w, port->home);
        const void *values;
        w->repeats[port->home] = false;
        switch (port->way) {
            case RLX_WAY_ARRAY: values = from_array(job, w, port, t); break;
            case RLX_WAY_KEPT: values = kept_at(job, b, port, t); break;
            case RLX_WAY_INDEX: values = places(job, home, t); break;
            case RLX_WAY_ONE_HOT:
                values = one_hot(job, home, (int64_t *)slot_of(job, b->slots, port->number), t);
                break;
            default: values = from_slot(job, w, slot_of(job, b->slots, port->number), port, t);
        }
        w->addresses[port->home] = (void *)values;
    }
}

void prefetch_later(const row_job *job, const row_tile *t) {
    const int64_t outer = t->outer + (job->is_across ? 2 * job->runs : job->block_rows);
    for (int index = 0; outer < job->outer.size && index < job->input_count; index++) {
        const operand *input = &job->arrays.operands[index];
        if (job->is_same_along_outer[index] ||
            job->inner.strides[job->inner.axes - 1][index] != input->size)
            continue;
        const int64_t start =
            space_offset(&job->outer, index, outer) + space_offset(&job->inner, index, t->inner);
        prefetch_ahead(input->data, start, start + t->runs * t->run_length * input->size);
    }
}

void load_rows(const row_job *job, worker *w, const block *b, const rlx_phase *phase,
               int64_t count) {
    for (const rlx_port *port = phase->sources; port < phase->sources + phase->source_count;
         port++) {
        const int64_t size = dtype_size(port->dtype);
        char *values = home_of(job, w, port->home);
        if (port->way == RLX_WAY_SLOT) {
            values = slot_of(job, b->slots, port->number);
        } else if (port->way == RLX_WAY_COUNT) {
            for (int64_t row = 0; row < b->rows; row++) ((int64_t *)values)[row] = job->length;
        } else {
            const tile_buffers buffers = {values, &w->gathered, &w->held[port->home]};
            const void *read = read_into(&job->arrays.operands[port->number],
                                         job->is_across ? &job->inner : &job->outer, 0, b->first,
                                         b->rows, buffers);
            if (read != values) memcpy(values, read, (size_t)(b->rows * size));
        }
        memset(values + b->rows * size, 0, (size_t)((count - b->rows) * size));
        w->addresses[port->home] = values;
    }
}
