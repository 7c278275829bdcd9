// The ways through the values of a reduction.
#include "reduce.h"

// A step across a narrow row is too short for a check of its own.
enum { FEW_STEPS = 8 };

static int64_t offset_at(const space *fixed, int operand, int64_t at) {
    return fixed ? space_offset(fixed, operand, at) : 0;
}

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
            read_tile(&values->operands[index], walked, offset_at(fixed, index, at), position,
                      count, &scratch->readers[index]);
    values->loop(&span);
    return span.output;
}

// The source's values along `walked`, at one position of `fixed`.
static inline const void *read_values(const reduce_job *job, const space *fixed, int64_t at,
                                      const space *walked, int64_t position, int64_t count,
                                      reduce_scratch *scratch) {
    if (!is_computed(job->values))
        return read_tile(job->values->operands, walked, offset_at(fixed, 0, at), position, count,
                         scratch->readers);
    end_watching(&job->how);
    const void *values = compute_values(job, fixed, at, walked, position, count, scratch);
    begin_watching(&job->how);
    return values;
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
                job->how.loops->fold_line(row + line * job->total_size, lines[line], (size_t)count,
                                          gains_from_prefetching_all());
        } else {
            job->how.loops->fold_lines(row, lines, (size_t)count);
        }
        if (stops_after(job, LINES * count, scratch)) break;
    }
    return totals_end(&scratch->running);
}

static void fold_tile(const reduce_job *job, place from, int64_t count, char *total,
                      reduce_scratch *scratch) {
    if (job->of_lanes) {
        double lanes[FOLD_LANES];
        job->of_lanes->start(lanes, FOLD_LANES);
        const bool is_done = fold_program(job->values, &scratch->fused, from, count, lanes);
        // No such total can leave its range.
        if (is_done) return job->of_lanes->fold(total, lanes, FOLD_LANES);
    }
    const void *values =
        read_values(job, from.fixed, from.at, from.walked, from.position, count, scratch);
    job->how.loops->fold(total, values, (size_t)count);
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
        count = space_run(&job->reduced, position, smaller(job->fold_run, end - position));
        const place from = {&job->reduced, &job->kept, position, output};
        fold_tile(job, from, count, totals_next(&scratch->running), scratch);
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
            loops->fold_line(results + output * job->total_size, run, (size_t)length,
                             gains_from_prefetching_all());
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

char *fold_each(const reduce_job *job, int64_t first, int64_t outputs, int64_t begin, int64_t end,
                reduce_scratch *scratch) {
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

char *step_across(const reduce_job *job, int64_t first, int64_t outputs, int64_t begin, int64_t end,
                  reduce_scratch *scratch) {
    // A step takes several positions that lie far apart, and the last one takes what is left.
    const int64_t most = is_computed(job->values) ? 1 : LINES, part = (end - begin) / most;
    totals_begin(&scratch->running, job->how.loops, outputs);
    for (int64_t step = 0; step < pieces(end - begin, most); step++) {
        char *row = totals_next(&scratch->running);
        const int64_t position = begin + (step < part ? step : most * part),
                      gap = step < part ? part : 1;
        const int lines = (int)(step < part ? most : end - position);
        for (int64_t done = 0, count; done < outputs; done += count) {
            count = space_run(&job->kept, first + done, smaller(TILE, outputs - done));
            const void *rows[LINES] = {read_values(job, &job->reduced, position, &job->kept,
                                                   first + done, count, scratch)};
            for (int line = 1; line < lines; line++)
                rows[line] = read_tile(&job->values->operands[0], &job->kept,
                                       space_offset(&job->reduced, 0, position + line * gap),
                                       first + done, count, &scratch->readers[line]);
            job->how.loops->add_rows(row + done * job->total_size, rows, lines, (size_t)count);
        }
        if (step % FEW_STEPS == 0 && stops_after(job, FEW_STEPS * outputs, scratch)) break;
    }
    return totals_end(&scratch->running);
}

char *fold_packed(const reduce_job *job, int64_t first, int64_t outputs, int64_t begin, int64_t end,
                  reduce_scratch *scratch) {
    const int64_t length = end - begin, bytes = length * element_size(job->how.type);
    char *results = scratch->results.bytes;
    job->how.loops->start(results, (size_t)outputs);
    for (int64_t done = 0, runs; done < outputs; done += runs) {
        runs = smaller(job->line_run / length, outputs - done);
        const char *values = read_values(job, NULL, 0, &job->reduced, (first + done) * length,
                                         runs * length, scratch);
        for (int64_t run = 0; run < runs; run += MOST_RUNS)
            job->how.loops->fold_runs(results + (done + run) * job->total_size,
                                      values + run * bytes, (size_t)smaller(MOST_RUNS, runs - run),
                                      (size_t)length);
        if (stops_after(job, runs * length, scratch)) break;
    }
    return results;
}

// Several steps side by side make one wide row of totals, which is then halved.
static char *step_along_row(const reduce_job *job, int64_t position, int64_t last,
                            reduce_scratch *scratch) {
    const int64_t size = element_size(job->how.type);
    int64_t width = job->row;
    while (2 * width <= SHORT_AXIS && 2 * width * LINES <= last - position) width *= 2;
    totals_begin(&scratch->running, job->how.loops, width);
    for (int64_t count; position < last; position += count) {
        const int64_t left = last - position, rows = larger(1, smaller(LINES, left / width));
        count = smaller(left, rows * width);
        const char *values = read_values(job, NULL, 0, &job->reduced, position, count, scratch);
        const void *lines[LINES];
        for (int line = 0; line < rows; line++) lines[line] = values + line * width * size;
        job->how.loops->add_rows(totals_next(&scratch->running), lines, (int)rows,
                                 (size_t)smaller(width, count));
        if (stops_after(job, count, scratch)) break;
    }
    char *row = totals_end(&scratch->running);
    while ((width /= 2) >= job->row)
        job->how.loops->merge(row, row + width * job->total_size, (size_t)width);
    return row;
}

char *step_packed(const reduce_job *job, int64_t first, int64_t outputs, int64_t begin, int64_t end,
                  reduce_scratch *scratch) {
    for (int64_t done = 0; done < outputs && !stops_after(job, 0, scratch); done += job->row) {
        const int64_t start = (first + done) * job->length;
        memcpy(scratch->results.bytes + done * job->total_size,
               step_along_row(job, start + begin * job->row, start + end * job->row, scratch),
               (size_t)(job->row * job->total_size));
    }
    return scratch->results.bytes;
}
