// The engine for reductions. How the work is cut follows from the shapes and strides alone, so a
// result does not depend on the number of threads.
#include <stdlib.h>

#include "method.h"
#include "program.h"
#include "threads.h"
#include "totals.h"

enum {
    // With fewer groups of outputs than this, the reduced positions are cut into segments too.
    WANTED_TASKS = 64,
    PARTIAL_BYTES = 512 * 1024,
    // A fold has a fixed cost, and so has a step across a row of outputs.
    SHORT_FOLD = 32,
    NARROW_ROW = 8,
    // A step across a narrow row is too short for a check of its own.
    FEW_STEPS = 8,
    LONG_RUN = 1 << 16,
    // What comes from a cache is read faster along several lines at once.
    UNCACHED_BYTES = 32 << 20,
};

typedef struct {
    const source *values;
    method how;
    // From what a program gives to what the loops take, where those differ.
    convert_loop convert;
    int64_t total_size;
    space kept, reduced;
    // One output at a time along the reduced positions, or else many outputs a step.
    bool folds;
    int64_t group_size, segments, segment_size;
    // How much of each line is folded at once.
    int64_t line_run;
    // This may differ between machines, since it leaves the bits as they are.
    bool takes_lines_in_turn;
    // A row of totals for each segment, where there are several.
    char *partials;
} reduce_job;

typedef struct {
    // One for each input, or else for each line of the only input.
    reader readers[LINES];
    totals running;
    tile mapped;
    wide_tile results, spare;
    machine fused;
    int64_t work;
} reduce_scratch;

_Static_assert((int)LINES >= (int)MAX_INPUTS, "too few readers");
_Static_assert(sizeof(reduce_scratch) <= SCRATCH_BYTES, "scratch is too small");

static bool is_computed(const source *values) { return values->loop || values->program; }

static const void *compute_values(const reduce_job *job, const space *fixed, int64_t at,
                                  const space *walked, int64_t position, int64_t count,
                                  reduce_scratch *scratch) {
    const source *values = job->values;
    if (values->program) {
        char *computed = job->convert ? scratch->spare.bytes : scratch->mapped.bytes;
        const place from = {walked, fixed, position, at};
        run_program(values, &scratch->fused, from, count, computed, false);
        if (job->convert) job->convert(&scratch->mapped, computed, (size_t)count);
        return &scratch->mapped;
    }
    map_span span = {.output = &scratch->mapped, .count = (size_t)count, .params = values->params};
    for (int index = 0; index < values->count; index++)
        span.inputs[index] =
            read_tile(&values->operands[index], walked, space_offset(fixed, index, at), position,
                      count, &scratch->readers[index]);
    values->loop(&span);
    return span.output;
}

// The source's values along `walked`, at one position of `fixed`.
static inline const void *read_values(const reduce_job *job, const space *fixed, int64_t at,
                                      const space *walked, int64_t position, int64_t count,
                                      reduce_scratch *scratch) {
    if (!is_computed(job->values))
        return read_tile(job->values->operands, walked, space_offset(fixed, 0, at), position, count,
                         scratch->readers);
    end_watching(&job->how);
    const void *values = compute_values(job, fixed, at, walked, position, count, scratch);
    begin_watching(&job->how);
    return values;
}

static bool stops_after(const reduce_job *job, int64_t values, reduce_scratch *scratch) {
    return is_stopped_after(&scratch->work, values * work_per_value(job->values));
}

// Where a line starts: at which output, and at which of the reduced positions.
typedef struct {
    int64_t output, position;
} line_start;

// Gives LINES totals. Each line is one step on from the one before. The source is a plain array.
static char *fold_lines(const reduce_job *job, line_start first, line_start step, int64_t length,
                        reduce_scratch *scratch) {
    totals_begin(&scratch->running, job->how.loops, LINES);
    for (int64_t done = 0, count; done < length; done += count) {
        const void *lines[LINES];
        count =
            space_run(&job->reduced, first.position + done, smaller(job->line_run, length - done));
        for (int line = 0; line < LINES; line++)
            lines[line] = read_tile(&job->values->operands[0], &job->reduced,
                                    space_offset(&job->kept, 0, first.output + line * step.output),
                                    first.position + line * step.position + done, count,
                                    &scratch->readers[line]);
        char *row = totals_next(&scratch->running);
        if (job->takes_lines_in_turn) {
            for (int line = 0; line < LINES; line++)
                job->how.loops->fold_line(row + line * job->total_size, lines[line], (size_t)count);
        } else {
            job->how.loops->fold_lines(row, lines, (size_t)count);
        }
        if (stops_after(job, LINES * count, scratch)) break;
    }
    return totals_end(&scratch->running);
}

static void fold_one(const reduce_job *job, int64_t output, int64_t begin, int64_t end, char *total,
                     reduce_scratch *scratch) {
    job->how.loops->start(total, 1);
    const int64_t part = is_computed(job->values) ? 0 : (end - begin) / (LINES * TILE) * TILE;
    if (part) {
        const char *parts =
            fold_lines(job, (line_start){output, begin}, (line_start){0, part}, part, scratch);
        for (int line = 0; line < LINES; line++)
            job->how.loops->merge(total, parts + line * job->total_size, 1);
    }
    totals_begin(&scratch->running, job->how.loops, 1);
    for (int64_t position = begin + LINES * part, count; position < end; position += count) {
        count = space_run(&job->reduced, position, smaller(TILE, end - position));
        const void *values =
            read_values(job, &job->kept, output, &job->reduced, position, count, scratch);
        job->how.loops->fold(totals_next(&scratch->running), values, (size_t)count);
        if (stops_after(job, count, scratch)) break;
    }
    job->how.loops->merge(total, totals_end(&scratch->running), 1);
}

// The totals of LINES * part outputs, each from one line.
static void fold_rows(const reduce_job *job, int64_t first, int64_t part, int64_t begin,
                      int64_t length, reduce_scratch *scratch) {
    const int64_t size = job->total_size;
    for (int64_t output = 0; output < part; output++) {
        const char *found = fold_lines(job, (line_start){first + output, begin},
                                       (line_start){part, 0}, length, scratch);
        for (int line = 0; line < LINES; line++)
            memcpy(scratch->results.bytes + (output + line * part) * size, found + line * size,
                   (size_t)size);
        if (stops_after(job, 0, scratch)) break;
    }
}

// The same, where each line is one run of float32 that lies in place. Memory is idle between runs,
// so nothing is worked out anew for each.
static void fold_runs(const reduce_job *job, int64_t first, int64_t part, int64_t begin,
                      int64_t length, reduce_scratch *scratch) {
    char *results = scratch->results.bytes;
    const operand *input = &job->values->operands[0];
    const int64_t stride = job->kept.strides[0][0];
    const char *run = input->data + first * stride + begin * input->size;
    const reduce_loops *loops = job->how.loops;
    if (job->takes_lines_in_turn) {
        loops->start(results, (size_t)(LINES * part));
        for (int64_t output = 0; output < LINES * part; output++, run += stride) {
            loops->fold_line(results + output * job->total_size, run, (size_t)length);
            if (is_stopped_after(&scratch->work, length)) break;
        }
        return;
    }
    for (int64_t output = 0; output < part; output++, run += stride) {
        const void *lines[LINES];
        union {
            float narrow[LINES];
            double wide[LINES];
        } found;
        for (int line = 0; line < LINES; line++) lines[line] = run + line * part * stride;
        loops->start(&found, LINES);
        loops->fold_lines(&found, lines, (size_t)length);
        for (int line = 0; line < LINES; line++) {
            if (loops->total == F32) {
                ((float *)results)[output + line * part] = found.narrow[line];
            } else {
                ((double *)results)[output + line * part] = found.wide[line];
            }
        }
        if (is_stopped_after(&scratch->work, LINES * length)) break;
    }
}

static char *fold_each(const reduce_job *job, int64_t first, int64_t outputs, int64_t begin,
                       int64_t end, reduce_scratch *scratch) {
    const int64_t part = is_computed(job->values) ? 0 : outputs / LINES, size = job->total_size;
    char *results = scratch->results.bytes;
    const bool has_runs =
        job->line_run == LONG_RUN && end - begin <= LONG_RUN && job->kept.axes == 1;
    if (part) (has_runs ? fold_runs : fold_rows)(job, first, part, begin, end - begin, scratch);
    for (int64_t output = LINES * part; output < outputs; output++) {
        fold_one(job, first + output, begin, end, results + output * size, scratch);
        if (stops_after(job, 0, scratch)) break;
    }
    return results;
}

static char *step_across(const reduce_job *job, int64_t first, int64_t outputs, int64_t begin,
                         int64_t end, reduce_scratch *scratch) {
    const int64_t part = is_computed(job->values) ? 0 : (end - begin) / LINES;
    totals_begin(&scratch->running, job->how.loops, outputs);
    // The first `part` steps each take LINES positions, and the rest take one.
    for (int64_t step = 0; step < end - begin - (LINES - 1) * part; step++) {
        char *row = totals_next(&scratch->running);
        const int64_t position = begin + step + (step < part ? 0 : (LINES - 1) * part);
        for (int64_t done = 0, count; done < outputs; done += count) {
            count = space_run(&job->kept, first + done, outputs - done);
            const void *rows[LINES] = {read_values(job, &job->reduced, position, &job->kept,
                                                   first + done, count, scratch)};
            for (int line = 1; line < LINES && step < part; line++)
                rows[line] = read_tile(&job->values->operands[0], &job->kept,
                                       space_offset(&job->reduced, 0, position + line * part),
                                       first + done, count, &scratch->readers[line]);
            job->how.loops->add_rows(row + done * job->total_size, rows, step < part ? LINES : 1,
                                     (size_t)count);
        }
        if (step % FEW_STEPS == 0 && stops_after(job, FEW_STEPS * outputs, scratch)) break;
    }
    return totals_end(&scratch->running);
}

static void deliver(const reduce_job *job, char *row, int64_t first, int64_t outputs,
                    reduce_scratch *scratch) {
    if (job->how.finishes)
        job->how.loops->finish(row, (size_t)outputs, NULL, (double)job->reduced.size);
    write_tile(&job->how.output, &job->kept, 0, first, outputs, row, &scratch->spare);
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
                  end = begin + smaller(job->segment_size, job->reduced.size - begin);
    reset_readers(scratch->readers, LINES);
    scratch->work = 0;
    if (job->values->program) start_program(job->values, &scratch->fused, TILE);
    begin_watching(&job->how);
    char *row = (job->folds ? fold_each : step_across)(job, first, outputs, begin, end, scratch);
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
    const int64_t outputs = job->kept.size, length = job->reduced.size;
    const bool runs_along = inner_stride(&job->reduced, lead) < inner_stride(&job->kept, lead);
    job->folds = outputs < NARROW_ROW || (runs_along && length >= SHORT_FOLD);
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
    job->group_size = job->folds ? smaller(TILE, larger(1, folded)) : TILE;
    int64_t segments = pieces(WANTED_TASKS, pieces(outputs, job->group_size));
    segments =
        smaller(segments, length / larger(SHORT_FOLD, GRAIN / smaller(outputs, job->group_size)));
    // Pairs are cut as plain totals are, so that they round alike.
    const int64_t plain_size = smaller(job->total_size, sizeof(double));
    segments = smaller(segments, PARTIAL_BYTES / plain_size / outputs);
    job->segment_size = larger(1, pieces(length, larger(1, segments)));
    job->segments = larger(1, pieces(length, job->segment_size));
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
    values->streams = further_outputs_can_stream(values, job.kept.size * job.reduced.size);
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
