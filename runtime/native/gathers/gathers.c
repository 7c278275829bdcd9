// Checks the arrays of a gather, and hands it to its loops.
#include "gathers.h"

// The axes of an array: those before the pooled ones, the pooled ones, and one for the taps.
typedef struct {
    bool has_planes, is_by_window, has_taps;
} form;

static const form ELEMENTS_FORM = {true, false, false}, WINDOWS_FORM = {true, true, false},
                  TAPS_FORM = {true, true, true}, COUNTS_FORM = {false, true, false};

static bool has_form(const gather_job *job, const rlx_array *array, form wanted,
                     const int64_t *shape, int leading, int pooled) {
    const int first = wanted.has_planes ? leading : 0;
    if (array->ndim != first + pooled + wanted.has_taps) return false;
    for (int axis = 0; axis < first; axis++)
        if (array->shape[axis] != shape[axis]) return false;
    for (int axis = 0; axis < pooled; axis++) {
        const pool_axis *own = &job->axes[POOL_AXES - pooled + axis];
        if (array->shape[first + axis] != (wanted.is_by_window ? own->outputs : own->inputs))
            return false;
    }
    return !wanted.has_taps || array->shape[first + pooled] == job->taps;
}

// `counts` are those of the windows on each pooled axis.
static int measure(gather_job *job, const rlx_program *program, const int64_t *shape, int leading,
                   const int64_t *counts) {
    job->planes = job->elements = job->windows = job->taps = 1;
    for (int axis = 0; axis < leading && job->gather != RLX_GATHER_COUNTS; axis++)
        job->planes *= shape[axis];
    for (int slot = 0; slot < POOL_AXES; slot++) {
        const int given = slot - (POOL_AXES - program->window_count);
        pool_axis *axis = &job->axes[slot];
        *axis = given < 0 ? UNPOOLED_AXIS
                          : (pool_axis){program->windows[given], shape[leading + given],
                                        counts[given], 0, 0};
        if (!is_valid_axis(axis)) return RLX_ERROR_WINDOW;
        job->taps_along[slot] =
            smaller(axis->window.kernel, pieces(axis->inputs, axis->window.dilation));
        job->elements *= axis->inputs;
        job->windows *= axis->outputs;
        job->taps *= job->taps_along[slot];
    }
    return RLX_OK;
}

static int run_dense(gather_job *job, const rlx_array *arrays, int inputs, const element *types) {
    dense_array dense[MOST_GATHERED + 1] = {0};
    int status = RLX_OK;
    for (int index = 0; index <= inputs && !status; index++)
        status = open_dense(&dense[index], &arrays[index], types[index]);
    for (int index = 0; index < inputs && !status; index++) {
        status = load_dense(&dense[index]);
        job->inputs[index] = dense[index].data;
    }
    job->output = dense[inputs].data;
    if (!status) status = job->gather == RLX_GATHER_SPREAD ? run_spread(job) : run_each_window(job);
    if (!status) status = store_dense(&dense[inputs]);
    for (int index = 0; index <= inputs; index++) close_dense(&dense[index]);
    return status;
}

int run_gather(const rlx_program *program, const rlx_array *arrays, const int64_t *shape,
               int ndim) {
    const int gather = program->gather, inputs = program->input_count;
    const int pooled = program->window_count, leading = ndim - pooled;
    if (!program->windows || pooled < 1 || pooled > POOL_AXES || leading < 0 || !shape ||
        inputs < 0 || inputs > MOST_GATHERED)
        return RLX_ERROR_ARGUMENT;
    for (int index = 0, status; index <= inputs; index++)
        if ((status = check_array(&arrays[index]))) return status;
    gather_job job = {.gather = gather,
                      .counts_padding = program->count_include_pad,
                      .is_by_tap = gather == RLX_GATHER_SPREAD && arrays[0].ndim > ndim,
                      .type = element_of(arrays[0].dtype)};
    form forms[] = {ELEMENTS_FORM, WINDOWS_FORM, WINDOWS_FORM};
    element types[] = {job.type, job.type, job.type};
    int by_window = inputs;
    if (gather == RLX_GATHER_PLACES && inputs == 2) {
        types[2] = I64;
    } else if (gather == RLX_GATHER_COUNTS && inputs == 0) {
        forms[0] = COUNTS_FORM;
    } else if (gather == RLX_GATHER_TAPS && inputs == 1) {
        forms[1] = TAPS_FORM;
    } else if (gather == RLX_GATHER_SPREAD && inputs > 0) {
        forms[by_window = 0] = job.is_by_tap ? TAPS_FORM : WINDOWS_FORM;
        forms[inputs] = ELEMENTS_FORM;
        if (inputs == 2) types[1] = I64;
    } else {
        return RLX_ERROR_ARGUMENT;
    }
    const bool is_float = job.type == F32 || job.type == F64;
    if (job.type == PAIR || !(is_float || gather == RLX_GATHER_PLACES)) return RLX_ERROR_DTYPE;
    const int first = forms[by_window].has_planes ? leading : 0;
    if (arrays[by_window].ndim < first + pooled) return RLX_ERROR_SHAPE;
    const int status = measure(&job, program, shape, leading, arrays[by_window].shape + first);
    if (status) return status;
    for (int index = 0; index <= inputs; index++)
        if (!has_form(&job, &arrays[index], forms[index], shape, leading, pooled))
            return RLX_ERROR_SHAPE;
    if (gather == RLX_GATHER_PLACES && arrays[2].dtype != RLX_INT64 && job.elements > INT32_MAX)
        return RLX_ERROR_DTYPE;
    return job.planes && job.windows ? run_dense(&job, arrays, inputs, types) : RLX_OK;
}
