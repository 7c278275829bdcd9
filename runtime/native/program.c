#include "program.h"

#include "stopping.h"

// Longer runs cost fewer calls, but the registers should fit the nearest cache.
enum { MOST_LANES = 1024, USUAL_LANES = 256, CACHED_BYTES = 24 * 1024 };

static bool is_dtype(int64_t dtype) { return dtype >= 0 && dtype < DTYPES; }

static bool is_valid(const rlx_program *program, int index, const instruction_set *isa) {
    const rlx_step *step = &program->steps[index];
    const bool is_setup = index < program->setup_count;
    if (step->loop < RLX_STEP_PARAM || step->loop >= isa->map->step_count) return false;
    if (step->loop == RLX_STEP_CONVERT && (step->inputs[0] < 0 || !conversion(step, isa)))
        return false;
    if (index >= program->step_count - program->result_count && step->loop < 0) return false;
    if (is_setup && step->loop != RLX_STEP_FILL) return false;
    for (int slot = 0; slot < MAX_INPUTS; slot++)
        if (step->inputs[slot] < -1 || step->inputs[slot] >= program->registers) return false;
    if (step->loop == RLX_STEP_SKIP)
        return step->inputs[0] >= 0 &&
               step->constant < (uint64_t)(program->step_count - program->result_count - index);
    if (step->loop == RLX_STEP_PARAM)
        return step->inputs[0] >= 0 && step->constant >> 8 < PARAM_SLOTS;
    return step->output >= program->input_count && step->output < program->registers;
}

int check_program(const rlx_program *program, const instruction_set *isa) {
    const int inputs = program->input_count, results = program->result_count;
    if (!program->steps || !program->dtypes || inputs < 1 || results < 1 ||
        inputs > MAX_ARRAYS - results || program->widest < 1 || program->widest > WIDEST_VALUE ||
        program->setup_count < 0 || program->step_count < results ||
        program->setup_count > program->step_count - results ||
        program->registers > RLX_MAX_REGISTERS)
        return RLX_ERROR_ARGUMENT;
    for (int index = 0; index < inputs + results; index++)
        if (!is_dtype(program->dtypes[index])) return RLX_ERROR_DTYPE;
    for (int index = 0; index < program->step_count; index++)
        if (!is_valid(program, index, isa)) return RLX_ERROR_ARGUMENT;
    return RLX_OK;
}

static char *register_at(machine *m, int index) { return m->registers + index * m->register_bytes; }

static void fill(machine *m, const rlx_step *step, int64_t bytes) {
    fill_with(step, register_at(m, step->output), bytes);
}

static int64_t widest(const source *values) { return values->program->widest; }

void start_program(const source *values, machine *m, int64_t count) {
    const int64_t registers = values->program->registers, size = widest(values);
    m->lanes = MOST_LANES;
    while (m->lanes > FEWEST_LANES && m->lanes / 2 >= count) m->lanes /= 2;
    while (!values->compiled && m->lanes > USUAL_LANES &&
           registers * m->lanes * size > CACHED_BYTES)
        m->lanes /= 2;
    while (registers * (m->lanes * WIDEST_VALUE + CACHE_LINE) > (int64_t)sizeof m->registers)
        m->lanes /= 2;
    memset(m->params, 0, sizeof m->params);
    m->register_bytes = m->lanes * WIDEST_VALUE + CACHE_LINE;
    for (int index = 0; index < values->count; index++) m->repeats[index].address = NULL;
    for (int index = 0; !values->compiled && index < values->program->setup_count; index++)
        fill(m, &values->program->steps[index], m->lanes * size);
}

// Only a few steps read the inputs, and memory would lie idle during the rest. So each step asks
// for a share of what follows them.
static void prefetch_inputs(const source *values, machine *m, const void *const *inputs,
                            int64_t begin, int64_t end) {
    for (int index = 0; index < values->count; index++)
        if (inputs[index] != register_at(m, index)) prefetch_ahead(inputs[index], begin, end);
}

// Where the steps that give the results write. NULL is the step's own register.
typedef struct {
    void *addresses[MAX_ARRAYS];
    bool first_streams, folds;
} targets;

// False if the run has been stopped.
static bool run_steps(const source *values, machine *m, const void *const *inputs, int64_t count,
                      const targets *to, bool prefetches) {
    const rlx_program *program = values->program;
    const rlx_step *first = &program->steps[program->setup_count],
                   *end = &program->steps[program->step_count],
                   *results = end - program->result_count;
    const int64_t ahead = prefetches ? count * widest(values) : 0;
    const int64_t share = ahead ? pieces(ahead, (end - first) * CACHE_LINE) * CACHE_LINE : 0;
    unsigned steps_run = 0;
    for (const rlx_step *step = first; step < end; step++) {
        if (++steps_run % STEPS_PER_CHECK == 0 && is_stopped()) return false;
        const int64_t asked = (step - first) * share;
        if (asked < ahead)
            prefetch_inputs(values, m, inputs, ahead + asked,
                            ahead + smaller(asked + share, ahead));
        map_span span = {.count = (size_t)count, .params = m->params};
        for (int slot = 0, index; slot < MAX_INPUTS && (index = step->inputs[slot]) >= 0; slot++)
            span.inputs[slot] = index < values->count ? inputs[index] : register_at(m, index);
        if (step->loop >= 0) {
            void *target = step < results ? NULL : to->addresses[step - results];
            span.output = target ? target : register_at(m, step->output);
            span.streams = target && (step == results ? to->first_streams : values->streams);
            values->isa->map->steps[step->loop](&span);
        } else if (step->loop == RLX_STEP_FILL) {
            fill(m, step, count * widest(values));
        } else if (step->loop == RLX_STEP_SKIP) {
            if (!any(span.inputs[0], count)) step += step->constant;
        } else if (step->loop == RLX_STEP_CONVERT) {
            conversion(step, values->isa)(register_at(m, step->output), span.inputs[0], span.count);
        } else {
            set_param(m->params, step, span.inputs[0]);
        }
    }
    return true;
}

static int64_t offset_of(const operand *array, place from) {
    return from.fixed ? space_offset(from.fixed, array->index, from.at) : 0;
}

static void run_as_compiled(const source *values, machine *m, const void *const *inputs,
                            int64_t count, const targets *to) {
    const rlx_program *program = values->program;
    const rlx_step *results = &program->steps[program->step_count - program->result_count];
    compiled_span span;
    span.count = (size_t)count;
    span.repeats = span.streams = 0;
    for (int index = 0; index < values->count; index++) span.inputs[index] = inputs[index];
    for (int index = 0; index < program->result_count; index++) {
        void *target = to->addresses[index];
        span.outputs[index] = target ? target : register_at(m, results[index].output);
        span.streams |= (uint32_t)(target && (index ? values->streams : to->first_streams))
                        << index;
    }
    to->folds ? values->compiled->fold(&span) : run_compiled(values->compiled, &span);
}

static bool is_one_value(const source *values, int index) {
    return values->compiled && index < values->count && !values->compiled->sizes[index];
}

// A compiled loop needs no registers, if it can use every array where that lies.
static bool needs_registers(const source *values, place from, int64_t count) {
    bool found = !values->compiled;
    for (int index = 0; !found && index < values->count + values->further_outputs; index++) {
        const operand *array = &values->operands[index];
        found = !is_one_value(values, index) &&
                !in_place(array, from.walked, offset_of(array, from), from.position, count);
    }
    return found;
}

static void run_in_tiles(const source *values, machine *m, place from, int64_t count, char *output,
                         bool streams, bool folds) {
    const int64_t size =
        values->compiled ? values->compiled->sizes[values->count] : element_size(values->type);
    const bool prefetches =
        from.walked->size * (from.fixed ? from.fixed->size : 1) >= WORTH_PREFETCHING;
    const operand *further = &values->operands[values->count];
    const rlx_step *further_steps =
        &values->program->steps[values->program->step_count - values->further_outputs];
    const int64_t most =
        folds || (count > m->lanes && !needs_registers(values, from, count)) ? count : m->lanes;
    const void *inputs[MAX_ARRAYS];
    for (int64_t done = 0, lanes; done < count; done += lanes) {
        const int64_t position = from.position + done;
        targets to;
        lanes = space_tile(from.walked, position, count - done, most);
        for (int index = 0; index < values->count; index++) {
            const operand *input = &values->operands[index];
            const bool is_scalar = !values->arrays[index]->ndim;
            // A scalar's register stays full.
            if (done && is_scalar) continue;
            const int64_t needed = is_one_value(values, index) ? 1
                                   : is_scalar                 ? smaller(count, most)
                                                               : lanes;
            const tile_buffers buffers = {register_at(m, index), &m->gathered, &m->repeats[index]};
            inputs[index] =
                read_into(input, from.walked, offset_of(input, from), position, needed, buffers);
        }
        to.addresses[0] = output + done * size;
        to.first_streams = streams;
        to.folds = folds;
        for (int index = 0; index < values->further_outputs; index++)
            to.addresses[index + 1] = in_place(&further[index], from.walked,
                                               offset_of(&further[index], from), position, lanes);
        if (values->delays_stores) memset(to.addresses, 0, sizeof to.addresses);
        if (values->compiled) {
            run_as_compiled(values, m, inputs, lanes, &to);
        } else if (!run_steps(values, m, inputs, lanes, &to, prefetches)) {
            return;
        }
        if (values->delays_stores)
            memcpy(output + done * size, register_at(m, further_steps[-1].output),
                   (size_t)(lanes * size));
        for (int index = 0; index < values->further_outputs; index++)
            if (!to.addresses[index + 1])
                write_tile(&further[index], from.walked, offset_of(&further[index], from), position,
                           lanes, register_at(m, further_steps[index].output), &m->gathered);
    }
}

void run_program(const source *values, machine *m, place from, int64_t count, char *output,
                 bool streams) {
    run_in_tiles(values, m, from, count, output, streams, false);
}

bool fold_program(const source *values, machine *m, place from, int64_t count, double *lanes) {
    const compiled_loop *compiled = values->compiled;
    const bool can = compiled && compiled->fold && (size_t)count % compiled->lanes == 0 &&
                     count % FOLD_LANES == 0 && !needs_registers(values, from, count);
    if (can) run_in_tiles(values, m, from, count, (char *)lanes, false, true);
    return can;
}
