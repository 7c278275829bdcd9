// Cuts a reduction into tasks, and joins what they give.
#include "reduce.h"

#include <stdlib.h>

#include "threads.h"

enum {
    // With fewer groups of outputs than this, the reduced positions are cut into segments too.
    WANTED_TASKS = 64,
    PARTIAL_BYTES = 512 * 1024,
    // A fold has a fixed cost, and so has a step across a row of outputs.
    SHORT_FOLD = 32,
    NARROW_ROW = 8,
    // Memory is read fastest in long runs.
    WIDEST_STEP = 2 * TILE,
    // What comes from a cache is read faster along several lines at once.
    UNCACHED_BYTES = 32 << 20,
};

_Static_assert((int)LINES >= (int)MAX_INPUTS, "too few readers");
_Static_assert(sizeof(reduce_scratch) <= SCRATCH_BYTES, "scratch is too small");

static void deliver(const reduce_job *job, char *row, int64_t first, int64_t outputs,
                    reduce_scratch *scratch) {
    if (job->how.finishes) job->how.loops->finish(row, (size_t)outputs, NULL, (double)job->length);
    for (int64_t done = 0; done < outputs; done += TILE)
        write_tile(&job->how.output, &job->kept, 0, first + done, smaller(TILE, outputs - done),
                   row + done * job->total_size, &scratch->spare);
}

static char *partials_at(const reduce_job *job, int64_t segment, int64_t output) {
    return job->partials + (segment * job->kept.size + output) * job->total_size;
}

static void reduce_task(const void *argument, int64_t task, void *memory) {
    const reduce_job *job = argument;
    reduce_scratch *scratch = memory;
    const int64_t groups = pieces(job->kept.size, job->group_size), segment = task / groups;
    const int64_t first = task % groups * job->group_size,
                  outputs = smaller(job->group_size, job->kept.size - first);
    const int64_t begin = segment * job->segment_size,
                  end = begin + smaller(job->segment_size, job->length - begin);
    reset_readers(scratch->readers, LINES);
    scratch->work = 0;
    if (job->values->program) start_program(job->values, &scratch->fused, TILE);
    begin_watching(&job->how);
    char *row = job->way(job, first, outputs, begin, end, scratch);
    end_watching(&job->how);
    if (job->values->streams) job->values->isa->map->end_streaming();
    if (job->partials) {
        memcpy(partials_at(job, segment, first), row, (size_t)(outputs * job->total_size));
    } else {
        deliver(job, row, first, outputs, scratch);
    }
}

static void merge_task(const void *argument, int64_t task, void *scratch) {
    const reduce_job *job = argument;
    const int64_t first = task * TILE, outputs = smaller(TILE, job->kept.size - first);
    char *row = partials_at(job, 0, first);
    begin_watching(&job->how);
    for (int64_t segment = 1; segment < job->segments; segment++)
        job->how.loops->merge(row, partials_at(job, segment, first), (size_t)outputs);
    end_watching(&job->how);
    deliver(job, row, first, outputs, scratch);
}

static int64_t inner_stride(const space *s, int operand) {
    return llabs(s->strides[s->axes - 1][operand]);
}

static void plan(reduce_job *job, int lead) {
    const int64_t outputs = job->kept.size, length = job->length = job->reduced.size;
    const bool runs_along = inner_stride(&job->reduced, lead) < inner_stride(&job->kept, lead);
    job->row = job->kept.extents[job->kept.axes - 1];
    const bool has_short_rows =
        job->row <= SHORT_AXIS && (job->row == outputs || job->row * length >= TILE / 2);
    const bool is_packed =
        outputs > 1 && length > 1 && (runs_along ? length <= SHORT_AXIS : has_short_rows);
    const bool folds = is_packed ? runs_along : outputs < NARROW_ROW || (runs_along && length > 1);
    job->way = is_packed ? (folds ? fold_packed : step_packed) : folds ? fold_each : step_across;
    const int64_t folded = larger(GRAIN / larger(1, length), outputs / WANTED_TASKS);
    // Memory lies idle between tiles, and an array that is read in place needs none.
    const operand *input = &job->values->operands[lead];
    const bool is_plain = job->reduced.axes == 1 && job->values->type == F32 &&
                          job->how.loops->total != PAIR &&
                          job->reduced.strides[0][lead] == input->size &&
                          has_plain_elements(input, job->values->arrays[lead]);
    job->line_run = is_plain ? LONG_RUN : TILE;
    job->takes_lines_in_turn =
        is_plain && outputs * length >= UNCACHED_BYTES / input->size && prefers_one_line();
    job->fold_run = job->values->program && job->how.type == F32 && !job->convert ? 2 * TILE : TILE;
    job->group_size = folds ? smaller(TILE, larger(1, folded)) : WIDEST_STEP;
    if (job->way == step_packed)
        job->group_size = job->row * larger(1, smaller(TILE, folded) / job->row);
    int64_t segments = pieces(WANTED_TASKS, pieces(outputs, job->group_size));
    // Joining alone is quicker than any other work.
    const int64_t grain = is_computed(job->values) ? GRAIN : 2 * GRAIN;
    segments =
        smaller(segments, length / larger(SHORT_FOLD, grain / smaller(outputs, job->group_size)));
    // Pairs are cut as plain totals are, so that they round alike.
    const int64_t plain_size = smaller(job->total_size, sizeof(double));
    segments = smaller(segments, PARTIAL_BYTES / plain_size / outputs);
    if (job->way == fold_packed) segments = 1;
    job->segment_size = larger(1, pieces(length, larger(1, segments)));
    job->segments = larger(1, pieces(length, job->segment_size));
    job->group_size = smaller(job->group_size, (int64_t)sizeof(wide_tile) / job->total_size);
    if (!is_packed) return;
    space_surround(&job->reduced, &job->kept, !folds);
    space_join(&job->reduced);
    if (job->reduced.axes > 1 || is_computed(job->values)) job->line_run = TILE;
}

static int largest_input(const source *values) {
    int largest = 0;
    int64_t most = 0;
    for (int index = 0; index < values->count; index++) {
        int64_t size = 1;
        for (int axis = 0; axis < values->arrays[index]->ndim; axis++)
            size *= values->arrays[index]->shape[axis];
        if (size < most) continue;
        most = size;
        largest = index;
    }
    return largest;
}

static int dtype_of(const source *values) {
    if (values->loop) return values->type == F32 ? RLX_FLOAT32 : RLX_FLOAT64;
    return values->program ? values->program->dtypes[values->count] : values->arrays[0]->dtype;
}

static int run_once(source *values, const reduce_op *op, const rlx_array *full,
                    const rlx_array *out, bool needs_pairs) {
    // Clearing its spaces would take longer than a small call does.
    reduce_job job;
    job.values = values;
    job.convert = NULL;
    job.partials = NULL;
    int status =
        choose_method(&job.how, op, dtype_of(values), out, needs_pairs, values->isa->convert);
    if (status) return status;
    if (!is_computed(values)) {
        status = open_operand(values->operands, values->arrays[0], 0, job.how.type, job.how.load);
        values->type = job.how.type;
    } else if (job.how.type != values->type && !(job.convert = job.how.load)) {
        status = RLX_ERROR_DTYPE;
    }
    if (status) return status;
    const bool sums_singles =
        job.how.type == F32 && job.how.loops->total == F64 && !job.how.watched;
    job.of_lanes = values->compiled && sums_singles && !job.convert ? op->loops[F64] : NULL;
    job.total_size = element_size(job.how.loops->total);
    values->arrays[OUTPUT] = out;
    space_clear(&job.kept, values->count + values->further_outputs);
    space_clear(&job.reduced, values->count + values->further_outputs);
    for (int axis = 0; axis < full->ndim; axis++)
        space_add_axis(extent_along(out, full, axis) == 1 ? &job.reduced : &job.kept,
                       values->arrays, full, axis);
    if (job.reduced.size == 0 && !op->allows_empty) return RLX_ERROR_EMPTY;
    if (job.kept.size == 0) return RLX_OK;
    const int lead = largest_input(values);
    space_arrange(&job.kept, lead);
    space_arrange(&job.reduced, lead);
    plan(&job, lead);
    values->streams = further_outputs_can_stream(values, job.kept.size * job.length);
    if (job.segments > 1 &&
        !(job.partials = malloc((size_t)(job.segments * job.kept.size * job.total_size))))
        return RLX_ERROR_MEMORY;
    status = run_tasks(reduce_task, &job, pieces(job.kept.size, job.group_size) * job.segments);
    if (!status && job.partials) status = run_tasks(merge_task, &job, pieces(job.kept.size, TILE));
    free(job.partials);
    return status;
}

int run_reduction(source *values, const reduce_op *op, const rlx_array *full,
                  const rlx_array *out) {
    if (!broadcasts_to(out, full)) return RLX_ERROR_SHAPE;
    // A gradient may replace an input, which a second run could then not read.
    bool is_in_place = false;
    for (int index = 0; index < values->count; index++)
        is_in_place |= values->arrays[index]->data == out->data;
    const int status = run_once(values, op, full, out, is_in_place);
    return status == OUT_OF_RANGE ? run_once(values, op, full, out, true) : status;
}

int rlx_reduce(int op, const rlx_array *x, const rlx_array *out) {
    source values;
    begin_source(&values, 1);
    values.arrays[0] = x;
    const reduce_op *reduction = values.isa->reduce->reduce(op);
    int status = reduction ? check_array(out) : RLX_ERROR_OPCODE;
    if (status || (status = check_array(x))) return status;
    return run_reduction(&values, reduction, x, out);
}
