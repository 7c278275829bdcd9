// Cuts a call into blocks of rows, and few long rows into segments.
#include "rows.h"

#include <stdlib.h>

#include "../threads.h"

enum {
    ARENA_BYTES = SCRATCH_BYTES - sizeof(worker),
    // A shorter row would waste most of a fold, so each lane then takes a row of its own.
    SHORT_ROW = 32,
    FEW_ROWS = 8,
    // Up to this length, a tile holds several runs.
    SHORT_RUN = 256,
    // Fewer blocks than this are cut into segments, if each has more than so many elements.
    FEW_BLOCKS = 16,
    LARGE_BLOCK = 1 << 16,
    MOST_SEGMENTS = 256,
    PARTIAL_BYTES = 512 * 1024,
    TASKS_PER_THREAD = 32,
    TOTAL_BYTES = sizeof(pair),
};

typedef struct {
    row_job job;
    int64_t blocks, blocks_per_task;
    // With several segments, all threads take one phase of one block at a time.
    int64_t segments, segment_length, partial_bytes;
    char *partials;
    block shared;
    const rlx_phase *phase;
    atomic_bool is_unusual;
} row_call;

static block block_at(const row_job *job, int64_t index, char *slots) {
    const int64_t first = index * job->block_rows;
    return (block){NULL, first, smaller(job->block_rows, job->row_count - first), slots, NULL, 0};
}

static bool run_plan(const row_job *job, worker *w, const block *b) {
    const rlx_phase *phases = b->plan->phases;
    for (const rlx_phase *phase = phases; phase < phases + b->plan->phase_count; phase++) {
        if (!phase->is_sweep) {
            if (!run_between(job, w, b, phase)) return false;
            continue;
        }
        start_totals(job, b, phase, b->slots);
        start_scans(job, b, phase, b->slots);
        const segment whole = {0, job->length, b->slots};
        if (!run_sweep(job, w, b, phase, whole) || !finish_totals(job, w, b, phase)) return false;
    }
    return true;
}

static worker *as_worker(void *scratch) {
    worker *w = scratch;
    w->work = 0;
    memset(w->params, 0, sizeof w->params);
    return w;
}

static int64_t most_slots(const rlx_rows *rows) {
    return larger(rows->plans[0].slots, larger(rows->plans[1].slots, rows->plans[2].slots));
}

static void blocks_task(const void *argument, int64_t task, void *scratch) {
    const row_call *call = argument;
    const row_job *job = &call->job;
    const rlx_plan *plans = job->rows->plans;
    worker *w = as_worker(scratch);
    char *slots = home_of(job, w, job->rows->registers);
    char *kept = slots + most_slots(job->rows) * job->slot_bytes;
    const int64_t capacity = pieces(job->block_rows * job->length, CACHE_LINE) * CACHE_LINE;
    const bool keeps = capacity * plans[0].kept_bytes <= w->arena + ARENA_BYTES - kept;
    const int64_t first = task * call->blocks_per_task;
    for (int64_t index = first; index < smaller(first + call->blocks_per_task, call->blocks);
         index++) {
        block b = block_at(job, index, slots);
        b.kept = kept;
        b.capacity = capacity;
        b.plan = &plans[!keeps];
        if (run_plan(job, w, &b)) continue;
        b.plan = &plans[2];
        if (is_stopped() || !run_plan(job, w, &b)) break;
    }
    if (job->arrays.streams) job->arrays.isa->map->end_streaming();
}

static void segment_task(const void *argument, int64_t task, void *scratch) {
    row_call *call = (row_call *)argument;
    const row_job *job = &call->job;
    worker *w = as_worker(scratch);
    // A scan changes its carry, and a later sweep may need that again.
    char *partial = call->partials + task * call->partial_bytes;
    char *totals = home_of(job, w, job->rows->registers);
    memcpy(totals, partial, (size_t)call->partial_bytes);
    start_totals(job, &call->shared, call->phase, totals);
    const int64_t begin = task * call->segment_length;
    const segment part = {begin, smaller(begin + call->segment_length, job->length), totals};
    if (!run_sweep(job, w, &call->shared, call->phase, part)) call->is_unusual = true;
    for (int index = 0; index < call->phase->sink_count; index++) {
        const rlx_port *sink = &call->phase->sinks[index];
        if (is_joined(sink))
            memcpy(slot_of(job, partial, sink->number), slot_of(job, totals, sink->number),
                   (size_t)job->slot_bytes);
    }
    if (job->arrays.streams) job->arrays.isa->map->end_streaming();
}

static void between_task(const void *argument, int64_t task, void *scratch) {
    row_call *call = (row_call *)argument;
    const row_job *job = &call->job;
    worker *w = as_worker(scratch);
    if (call->phase->is_sweep) {
        merge_segments(job, w, &call->shared, call->phase, call->partials, call->segments,
                       call->partial_bytes);
    }
    call->is_unusual =
        !(call->phase->is_sweep ? finish_totals : run_between)(job, w, &call->shared, call->phase);
    (void)task;
}

static int run_shared(row_call *call, const rlx_plan *plan) {
    int status = RLX_OK;
    call->shared.plan = plan;
    call->is_unusual = false;
    for (int index = 0; index < plan->phase_count && !status && !call->is_unusual; index++) {
        call->phase = &plan->phases[index];
        if (call->phase->is_sweep) status = run_tasks(segment_task, call, call->segments);
        if (!status && !call->is_unusual) status = run_tasks(between_task, call, 1);
    }
    return status;
}

static int run_in_segments(row_call *call) {
    const row_job *job = &call->job;
    const int64_t partials = call->segments * call->partial_bytes;
    call->partials = calloc(1, (size_t)(partials + most_slots(job->rows) * job->slot_bytes + 1));
    int status = call->partials ? RLX_OK : RLX_ERROR_MEMORY;
    for (int64_t index = 0; index < call->blocks && !status; index++) {
        call->shared = block_at(job, index, call->partials + partials);
        status = run_shared(call, &job->rows->plans[1]);
        if (!status && call->is_unusual) status = run_shared(call, &job->rows->plans[2]);
    }
    free(call->partials);
    return status;
}

static int open_arrays(row_job *job, const rlx_program *program, const rlx_array *arrays,
                       const rlx_array *full) {
    source *opened = &job->arrays;
    begin_source(opened, job->input_count = program->input_count);
    opened->further_outputs = program->result_count;
    opened->delays_stores = must_delay_stores(program, arrays);
    opened->arrays[OUTPUT] = NULL;
    job->compiled = compiled_loops(program, opened->isa);
    int status = check_array(full);
    for (int index = 0; index < program->input_count + program->result_count && !status; index++) {
        const rlx_array *array = opened->arrays[index] = &arrays[index];
        const convert_kernels *kernels = opened->isa->convert;
        const element type = element_of(program->dtypes[index]);
        if ((status = check_array(array))) break;
        if (!broadcasts_to(array, full)) return RLX_ERROR_SHAPE;
        const convert_loop convert = index < program->input_count
                                         ? kernels->load[array->dtype][type]
                                         : kernels->store[type][array->dtype];
        status = open_operand(&opened->operands[index], array, index, type, convert);
    }
    return status;
}

static bool is_same_along(const space *s, int operand) {
    bool is_same = true;
    for (int axis = 0; axis < s->axes; axis++) is_same &= !s->strides[axis][operand];
    return is_same;
}

static int64_t finest_stride(const rlx_array *array, const rlx_array *full, uint64_t axes) {
    int64_t finest = INT64_MAX;
    for (int axis = 0; axis < full->ndim; axis++)
        if (axes >> axis & 1 && stride_along(array, full, axis))
            finest = smaller(finest, llabs(stride_along(array, full, axis)));
    return finest;
}

// The first array that differs both along rows and between them.
static int leading_array(const source *opened, const rlx_array *full, uint64_t axes) {
    for (int index = 0; index < opened->count + opened->further_outputs; index++)
        if (larger(finest_stride(opened->arrays[index], full, axes),
                   finest_stride(opened->arrays[index], full, ~axes)) < INT64_MAX)
            return index;
    return 0;
}

static void lay_out(row_job *job, const rlx_array *full) {
    const source *opened = &job->arrays;
    const uint64_t axes = job->rows->axes;
    const int count = opened->count + opened->further_outputs,
              lead = leading_array(opened, full, axes);
    job->length = job->row_count = 1;
    for (int axis = 0; axis < full->ndim; axis++)
        *(axes >> axis & 1 ? &job->length : &job->row_count) *= full->shape[axis];
    const bool lies_across = finest_stride(opened->arrays[lead], full, ~axes) <
                             finest_stride(opened->arrays[lead], full, axes);
    job->is_across = job->row_count >= FEW_ROWS && (lies_across || job->length < SHORT_ROW);
    space *rows = job->is_across ? &job->inner : &job->outer;
    space *places = job->is_across ? &job->outer : &job->inner;
    space_clear(rows, count);
    space_clear(places, count);
    for (int axis = 0; axis < full->ndim; axis++)
        space_add_axis(axes >> axis & 1 ? places : rows, opened->arrays, full, axis);
    space_arrange(rows, lead);
    // Places count in C order.
    space_join(places);
    space_clear(&job->both, count);
    space_append(&job->both, &job->outer);
    space_append(&job->both, &job->inner);
    space_join(&job->both);
    for (int index = 0; index < count; index++) {
        job->is_same_along_outer[index] = is_same_along(&job->outer, index);
        job->is_same_along_inner[index] = is_same_along(&job->inner, index);
    }
}

static void cut(row_call *call) {
    row_job *job = &call->job;
    const int64_t slots = larger(1, most_slots(job->rows)), length = larger(1, job->length);
    job->lanes = ROW_LANES;
    while (job->lanes > FEWEST_LANES &&
           job->rows->registers * job->lanes * WIDEST_VALUE > ARENA_BYTES / 2)
        job->lanes /= 2;
    job->register_bytes = job->lanes * WIDEST_VALUE + CACHE_LINE;
    const int64_t room = ARENA_BYTES - job->rows->registers * job->register_bytes;
    const int64_t most =
        smaller(job->lanes, room / (slots * TOTAL_BYTES) / FEWEST_LANES * FEWEST_LANES);
    const int64_t wanted = job->is_across ? most : larger(1, GRAIN / length);
    job->block_rows = smaller(job->row_count, smaller(most, wanted));
    call->blocks = pieces(job->row_count, job->block_rows);
    const bool is_cut = call->blocks < FEW_BLOCKS && job->block_rows * length > LARGE_BLOCK;
    if (is_cut && !job->is_across) job->block_rows = job->row_count, call->blocks = 1;
    job->slot_bytes = pieces(job->block_rows, FEWEST_LANES) * FEWEST_LANES * TOTAL_BYTES;
    const bool packs = job->inner.size <= SHORT_RUN && (!job->is_across || call->blocks == 1);
    job->runs = packs ? larger(1, job->lanes / larger(1, job->inner.size)) : 1;
    call->partial_bytes = job->rows->plans[2].totals * job->slot_bytes;
    const int64_t allowed = smaller(MOST_SEGMENTS, PARTIAL_BYTES / larger(1, call->partial_bytes));
    const int64_t segments = is_cut ? smaller(allowed, job->block_rows * length / GRAIN) : 1;
    const int64_t unit = job->is_across ? job->runs : job->lanes;
    call->segment_length = pieces(pieces(length, larger(1, segments)), unit) * unit;
    call->segments = pieces(length, call->segment_length);
    call->blocks_per_task = larger(GRAIN / (job->block_rows * length),
                                   pieces(call->blocks, TASKS_PER_THREAD * rlx_threads()));
}

static void find_plain_arrays(row_job *job) {
    for (int index = 0; index < job->inner.inputs; index++) {
        const operand *array = &job->arrays.operands[index];
        job->is_plain[index] = job->runs == 1 && job->inner.axes == 1 &&
                               job->inner.strides[0][index] == array->size &&
                               has_plain_elements(array, job->arrays.arrays[index]);
    }
}

static bool streams(const row_job *job) {
    bool found = true;
    for (int index = job->input_count; index < job->input_count + job->arrays.further_outputs;
         index++)
        found &= can_stream(&job->arrays, &job->arrays.operands[index], job->both.size);
    return found;
}

int run_rows(const rlx_program *program, const rlx_array *arrays, const int64_t *shape, int ndim) {
    // It is too large for a small thread's stack.
    row_call *call = malloc(sizeof *call);
    if (!call) return RLX_ERROR_MEMORY;
    row_job *job = &call->job;
    job->rows = program->rows;
    // Only its shape is read.
    const rlx_array full = {call, RLX_BOOL, 0, ndim, shape, shape};
    int status = open_arrays(job, program, arrays, &full);
    if (!status) lay_out(job, &full);
    if (!status && job->row_count) {
        cut(call);
        find_plain_arrays(job);
        job->arrays.streams = streams(job);
        job->prefetches = job->both.size >= WORTH_PREFETCHING;
        status = call->segments > 1
                     ? run_in_segments(call)
                     : run_tasks(blocks_task, call, pieces(call->blocks, call->blocks_per_task));
    }
    free(call);
    return status;
}
