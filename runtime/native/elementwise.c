// The elementwise calls of the C ABI.
#include "source.h"

static int choose_loop(source *values, const map_op *op, const double *params, int param_count) {
    if (!op) return RLX_ERROR_OPCODE;
    if (param_count && param_count != op->param_count) return RLX_ERROR_PARAMS;
    if (param_count && !params) return RLX_ERROR_ARGUMENT;
    memcpy(values->params, param_count ? params : op->defaults,
           (size_t)op->param_count * sizeof(double));
    values->loop = op->loops[values->type];
    return values->loop ? RLX_OK : RLX_ERROR_DTYPE;
}

static int prepare(source *values, const map_op *op, const rlx_array *full, const rlx_array *out,
                   const double *params, int param_count) {
    int status = check_array(out);
    if (status) return status;
    const bool gives_totals = out->dtype == RLX_TOTAL;
    if (gives_totals && (status = check_array(full))) return status;
    values->type = element_of(gives_totals ? full->dtype : out->dtype);
    status = choose_loop(values, op, params, param_count);
    return status ? status : open_source(values, full);
}

static int map(source *values, const map_op *op, const rlx_array *out, const double *params,
               int param_count) {
    const int status = prepare(values, op, out, out, params, param_count);
    return status ? status : run_map(values, out, values->type);
}

int rlx_unary(int op, const rlx_array *x, const rlx_array *out, const double *params,
              int param_count) {
    source values = {.isa = current_isa(), .count = 1, .arrays = {x}};
    return map(&values, values.isa->map->unary(op), out, params, param_count);
}

int rlx_unary_backward(int op, const rlx_array *x, const rlx_array *dy, const rlx_array *dx,
                       const double *params, int param_count) {
    source values = {.isa = current_isa(), .count = 2, .arrays = {x, dy}};
    return map(&values, values.isa->map->unary_backward(op), dx, params, param_count);
}

int rlx_binary(int op, const rlx_array *a, const rlx_array *b, const rlx_array *out,
               const double *params, int param_count) {
    source values = {.isa = current_isa(), .count = 2, .arrays = {a, b}};
    return map(&values, values.isa->map->binary(op), out, params, param_count);
}

int rlx_binary_backward(int op, int argument, const rlx_array *a, const rlx_array *b,
                        const rlx_array *dy, const rlx_array *gradient, const double *params,
                        int param_count) {
    if (argument != 0 && argument != 1) return RLX_ERROR_ARGUMENT;
    source values = {.isa = current_isa(), .count = 3, .arrays = {a, b, dy}};
    const int status = prepare(&values, values.isa->map->binary_backward[argument](op), dy,
                               gradient, params, param_count);
    if (status) return status;
    if (gradient->dtype != RLX_TOTAL && broadcasts_to(dy, gradient) &&
        broadcasts_to(gradient, dy))
        return run_map(&values, gradient, values.type);
    return run_reduction(&values, values.isa->reduce->reduce(RLX_REDUCE_DEFAULT_SUM), dy, gradient);
}

static bool is_signed(int dtype) {
    return dtype == RLX_INT8 || dtype == RLX_INT16 || dtype == RLX_INT32 || dtype == RLX_INT64;
}

int rlx_compare(int op, int dtype, const rlx_array *a, const rlx_array *b, const rlx_array *out,
                const double *params, int param_count) {
    if (!a || !b || !out) return RLX_ERROR_ARGUMENT;
    if (dtype < 0 || dtype >= DTYPES || out->dtype != RLX_BOOL) return RLX_ERROR_DTYPE;
    source values = {.isa = current_isa(), .type = element_of(dtype), .count = 2, .arrays = {a, b}};
    const bool is_mixed = (a->dtype == RLX_UINT64 && is_signed(b->dtype)) ||
                          (b->dtype == RLX_UINT64 && is_signed(a->dtype));
    if (is_mixed && values.type != F32 && values.type != F64) values.type = I128;
    // The loops write 0 or 1 already.
    rlx_array bytes = *out;
    bytes.dtype = RLX_UINT8;
    int status = choose_loop(&values, values.isa->map->compare(op), params, param_count);
    if (!status) status = open_source(&values, out);
    return status ? status : run_map(&values, &bytes, U8);
}

// An unknown dtype gets no stride, and is refused by the call that it is passed to.
static int64_t dense_stride(int dtype) {
    return dtype >= 0 && dtype < DTYPES ? dtype_size(dtype) : 0;
}

#define DENSE(data, dtype) \
    &(rlx_array){(void *)(data), dtype, 0, 1, &count, &(int64_t){dense_stride(dtype)}}

int rlx_unary_dense(int op, int dtype, const void *x, void *out, int64_t count) {
    return rlx_unary(op, DENSE(x, dtype), DENSE(out, dtype), NULL, 0);
}

int rlx_binary_dense(int op, int dtype, const void *a, const void *b, void *out, int64_t count) {
    return rlx_binary(op, DENSE(a, dtype), DENSE(b, dtype), DENSE(out, dtype), NULL, 0);
}

int rlx_compare_dense(int op, int dtype, const void *a, const void *b, void *out, int64_t count) {
    return rlx_compare(op, dtype, DENSE(a, dtype), DENSE(b, dtype), DENSE(out, RLX_BOOL), NULL, 0);
}
