// Runs one phase on a block of rows.
#include "../stopping.h"
#include "rows.h"

typedef struct {
    const row_job *job;
    worker *w;
    const block *b;
    const rlx_phase *phase;
    char *totals;
    bool streams, prefetches;
} running;

static void begin(const running *r, int64_t lanes) {
    const rlx_phase *phase = r->phase;
    worker *w = r->w;
    for (int index = 0; index < phase->registers; index++) {
        w->addresses[index] = home_of(r->job, w, index);
        w->repeats[index] = false;
        w->held[index].address = NULL;
    }
    const compiled_loop *own =
        r->job->compiled && phase->compiled >= 0 ? &r->job->compiled[phase->compiled] : NULL;
    if ((w->compiled = own && own->loop ? own : NULL)) return;
    for (const rlx_step *step = phase->steps; step < phase->steps + phase->setup_count; step++)
        fill_with(step, w->addresses[step->output], lanes * phase->widest);
}

// False if the run has been stopped.
static bool run_steps(const running *r, const row_tile *t, int64_t count) {
    const rlx_phase *phase = r->phase;
    const instruction_set *isa = r->job->arrays.isa;
    const rlx_step *end = phase->steps + phase->step_count;
    worker *w = r->w;
    unsigned steps_run = 0;
    for (const rlx_step *step = phase->steps + phase->setup_count; step < end; step++) {
        if (++steps_run % STEPS_PER_CHECK == 0 && is_stopped()) return false;
        map_span span = {.count = (size_t)count, .params = w->params};
        for (int slot = 0, index; slot < MAX_INPUTS && (index = step->inputs[slot]) >= 0; slot++) {
            span.inputs[slot] = w->addresses[index];
            span.repeats[slot] = w->repeats[index];
        }
        if (step->loop == RLX_STEP_SKIP) {
            if (any(span.inputs[0], count)) continue;
            // What the skipped steps would have written is read, though no lane takes it.
            for (const rlx_step *last = step + step->constant; step < last;)
                if ((++step)->output >= 0)
                    w->addresses[step->output] = home_of(r->job, w, step->output);
        } else if (step->loop == RLX_STEP_PARAM) {
            set_param(w->params, step, span.inputs[0]);
        } else if (step->loop == RLX_STEP_SCAN) {
            scan_tile(r->job, w, r->b, step, t, r->totals);
        } else {
            void *target =
                step->loop >= 0 && step->constant ? w->targets[step->constant - 1] : NULL;
            span.output = w->addresses[step->output] =
                target ? target : home_of(r->job, w, step->output);
            span.streams = target && r->streams;
            if (step->loop >= 0) {
                isa->map->steps[step->loop](&span);
            } else if (step->loop == RLX_STEP_FILL) {
                fill_with(step, span.output, count * phase->widest);
            } else {
                conversion(step, isa)(span.output, span.inputs[0], span.count);
            }
        }
    }
    return true;
}

bool run_between(const row_job *job, worker *w, const block *b, const rlx_phase *phase) {
    const running r = {job, w, b, phase, NULL, false, false};
    const int64_t width = phase->pads ? larger(1, job->arrays.isa->map->repeat_length) : 1;
    const int64_t count = pieces(b->rows, width) * width;
    begin(&r, count);
    load_rows(job, w, b, phase, count);
    for (int index = 0; index < phase->sink_count; index++) {
        const rlx_port *sink = &phase->sinks[index];
        w->targets[index] = sink->way == RLX_WAY_SLOT ? slot_of(job, b->slots, sink->number) : NULL;
    }
    return run_steps(&r, NULL, count) && drain_rows(job, w, b, phase);
}

static bool run_as_compiled(const running *r, int64_t count) {
    const rlx_phase *phase = r->phase;
    worker *w = r->w;
    compiled_span span;
    span.count = (size_t)count;
    span.repeats = span.streams = 0;
    for (int index = 0; index < phase->source_count; index++) {
        span.inputs[index] = w->addresses[index];
        span.repeats |= (uint32_t)w->repeats[index] << index;
    }
    for (int index = 0; index < phase->sink_count; index++) {
        const rlx_port *sink = &phase->sinks[index];
        if (!w->compiled->sizes[phase->source_count + index]) continue;
        void *target =
            sink->way == RLX_WAY_ARRAY || sink->way == RLX_WAY_KEPT ? w->targets[index] : NULL;
        span.outputs[index] = w->addresses[sink->home] =
            target ? target : home_of(r->job, w, sink->home);
        span.streams |= (uint32_t)(target && r->streams) << index;
    }
    run_compiled(w->compiled, &span);
    return true;
}

static bool run_tile(const running *r, row_tile *t) {
    const int64_t count = t->runs * t->run_length;
    load_tile(r->job, r->w, r->b, r->phase, t);
    aim_tile(r->job, r->w, r->b, r->phase, t);
    if (r->prefetches) prefetch_later(r->job, t);
    t->is_first = false;
    return (r->w->compiled ? run_as_compiled(r, count) : run_steps(r, t, count)) &&
           drain_tile(r->job, r->w, r->b, r->phase, t, r->totals) &&
           !is_stopped_after(&r->w->work, count * (r->phase->step_count + 1));
}

// Whether the rest of a row can add nothing, since the sweep only looks for first places.
static bool has_found_all(const running *r, const row_tile *t) {
    bool found = !r->job->is_across && !r->job->rows->is_reversed;
    for (int index = 0; found && index < r->phase->sink_count; index++) {
        const rlx_port *sink = &r->phase->sinks[index];
        found = sink->way == RLX_WAY_FIRST &&
                ((int64_t *)slot_of(r->job, r->totals, sink->number))[t->row] != INT64_MAX;
    }
    return found;
}

static const rlx_phase *longest_sweep(const rlx_plan *plan) {
    const rlx_phase *found = NULL;
    for (const rlx_phase *phase = plan->phases; phase < plan->phases + plan->phase_count; phase++)
        if (phase->is_sweep && (!found || phase->step_count > found->step_count)) found = phase;
    return found;
}

bool run_sweep(const row_job *job, worker *w, const block *b, const rlx_phase *phase,
               segment part) {
    const bool streams = job->arrays.streams && phase->sinks->way == RLX_WAY_ARRAY;
    const running r = {
        job, w, b, phase, part.totals, streams, job->prefetches && phase == longest_sweep(b->plan)};
    const int64_t length = part.end - part.begin, stretch = job->is_across ? job->runs : job->lanes;
    begin(&r, smaller(job->lanes, b->rows * length));
    row_tile t = {.is_first = true};
    for (t.row = 0; t.row < b->rows; t.row += job->is_across ? b->rows : job->runs) {
        for (int64_t done = 0, places; done < length; done += places) {
            places = smaller(stretch, length - done);
            t.place = job->rows->is_reversed ? part.end - done - places : part.begin + done;
            t.outer = job->is_across ? t.place : b->first + t.row;
            t.inner = job->is_across ? b->first : t.place;
            t.runs = job->is_across ? places : smaller(job->runs, b->rows - t.row);
            t.run_length = job->is_across ? b->rows : places;
            if (!run_tile(&r, &t)) return false;
            if (done + places < length && has_found_all(&r, &t)) break;
        }
    }
    return true;
}
