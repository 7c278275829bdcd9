// The engine for elementwise calls.
#include "program.h"
#include "threads.h"

// Enough to even out the load, and few enough that each is a long run for the prefetcher.
enum { TASKS_PER_THREAD = 32 };
enum { WORTH_ALIGNING = 1024, WORTH_ALIGNING_CACHED = 8192 };

typedef struct {
    const source *values;
    // The first task is longer by `lead`, so that the others start on a cache line of the output.
    int64_t task_size, lead;
    // A tile of narrow elements has more of them.
    int64_t tile_length;
    bool streams;
    operand output;
    space positions;
} map_job;

typedef struct {
    reader readers[MAX_INPUTS];
    tile results, spare;
    machine fused;
} map_scratch;

_Static_assert(sizeof(map_scratch) <= SCRATCH_BYTES, "scratch is too small");

static int64_t bytes_to_line(const void *address) {
    return (int64_t)(-(uintptr_t)address % CACHE_LINE);
}

// Returns how many of the positions it has done.
static int64_t map_some(const map_job *job, int64_t position, int64_t count, map_scratch *scratch) {
    const source *values = job->values;
    const space *s = &job->positions;
    void *target = in_place(&job->output, s, 0, position, count);
    map_span span = {.output = target ? target : &scratch->results,
                     .params = values->params,
                     .streams = job->streams && target};
    bool needs_buffers = !target;
    // A program reads its inputs itself.
    const int inputs = values->program ? 0 : values->count;
    const int64_t repeat_length =
        values->type == F32 || values->type == F64 ? values->isa->map->repeat_length : 0;
    for (int index = 0; index < inputs; index++) {
        const operand *input = &values->operands[index];
        if ((span.inputs[index] = in_place(input, s, 0, position, count))) continue;
        span.repeats[index] = repeat_length && is_repeated(input, s, position, count);
        needs_buffers |= !span.repeats[index];
    }
    if (needs_buffers) count = space_tile(s, position, count, job->tile_length);
    // A short run comes first, so that no store of a long one straddles two cache lines.
    const int64_t to_line = bytes_to_line(target);
    const bool is_in_one_row = s->axes == 1 || s->extents[s->axes - 1] >= count;
    const int64_t least = span.streams || s->axes == 1 ? WORTH_ALIGNING : WORTH_ALIGNING_CACHED;
    if (to_line && is_in_one_row && count >= least) count = to_line / job->output.size;
    for (int index = 0; index < inputs; index++) {
        if (span.inputs[index]) continue;
        const int64_t length = span.repeats[index] ? smaller(count, repeat_length) : count;
        span.inputs[index] =
            read_tile(&values->operands[index], s, 0, position, length, &scratch->readers[index]);
    }
    span.count = (size_t)count;
    if (values->program) {
        const place from = {.walked = s, .position = position};
        run_program(values, &scratch->fused, from, count, span.output, span.streams);
    } else {
        values->loop(&span);
    }
    if (!target) write_tile(&job->output, s, 0, position, count, span.output, &scratch->spare);
    return count;
}

static void map_task(const void *argument, int64_t task, void *memory) {
    const map_job *job = argument;
    map_scratch *scratch = memory;
    reset_readers(scratch->readers, MAX_INPUTS);
    if (job->values->program) start_program(job->values, &scratch->fused, job->positions.size);
    const int64_t start = job->lead + task * job->task_size;
    const int64_t end = start + smaller(job->task_size, job->positions.size - start);
    const int64_t each = work_per_value(job->values);
    const int64_t most = each == 1 ? WORK_PER_CHECK : pieces(WORK_PER_CHECK / TILE, each) * TILE;
    for (int64_t position = task ? start : 0, work = 0; position < end;) {
        const int64_t run = space_run(&job->positions, position, smaller(most, end - position));
        const int64_t count = map_some(job, position, run, scratch);
        position += count;
        if (is_stopped_after(&work, count * each)) break;
    }
    if (job->streams || job->values->streams) job->values->isa->map->end_streaming();
}

int run_map(source *values, const rlx_array *out, element result) {
    map_job job;
    job.values = values;
    const int status = open_output(&job.output, out, result, values->isa->convert);
    if (status) return status;
    if (is_converted_by_loop(values, values->count)) job.output.convert = NULL;
    values->arrays[OUTPUT] = out;
    space_clear(&job.positions, values->count + values->further_outputs);
    for (int axis = 0; axis < out->ndim; axis++)
        space_add_axis(&job.positions, values->arrays, out, axis);
    space_arrange(&job.positions, OUTPUT);
    const int64_t size = job.positions.size;
    const int64_t grains = pieces(size, GRAIN), threads = grains > 1 ? rlx_threads() : 1;
    job.task_size = GRAIN * pieces(grains, threads > 1 ? TASKS_PER_THREAD * threads : 1);
    int64_t widest = larger(job.output.size, element_size(values->type));
    for (int index = 0; index < values->count; index++)
        widest = larger(widest, values->operands[index].size);
    job.tile_length = TILE * larger(1, (int64_t)sizeof(float) / widest);
    job.streams = can_stream(values, &job.output, size);
    values->streams = further_outputs_can_stream(values, size);
    job.lead = threads > 1 ? bytes_to_line(job.output.data) / job.output.size : 0;
    return run_tasks(map_task, &job, size ? pieces(size - job.lead, job.task_size) : 0);
}
