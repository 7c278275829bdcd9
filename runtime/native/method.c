#include "method.h"

static bool is_long_integer(int dtype) { return dtype == RLX_INT64 || dtype == RLX_UINT64; }

static element type_to_reduce(const reduce_op *op, int values_dtype, int out_dtype) {
    const element own = element_of(values_dtype), result = element_of(out_dtype);
    if (own == PAIR) return PAIR;
    if (result != F32 && result != PAIR) return result;
    if (is_long_integer(values_dtype)) return op->on_pairs[own] ? own : F64;
    return own == F64 || own == I32 || own == U32 ? F64 : F32;
}

int choose_method(method *chosen, const reduce_op *op, int values_dtype, const rlx_array *out,
                  bool needs_pairs, const convert_kernels *kernels) {
    const element type = type_to_reduce(op, values_dtype, out->dtype);
    const element result = element_of(out->dtype);
    const bool is_narrowed = is_long_integer(values_dtype) && (result == F32 || result == PAIR);
    const reduce_loops *on_pairs = type == F32 || type == F64 || type == PAIR || is_narrowed
                                       ? op->on_pairs[type]
                                       : NULL;
    const bool takes_pairs = on_pairs && (needs_pairs || (type != F32 && type != F64));
    chosen->loops = takes_pairs ? on_pairs : op->loops[type];
    chosen->type = type;
    chosen->load = is_narrowed && type == F64 ? kernels->load_to_odd[values_dtype]
                                              : kernels->load[values_dtype][type];
    chosen->finishes = result != PAIR;
    chosen->watched = !on_pairs || takes_pairs ? 0
                      : op->may_underflow      ? OVERFLOW_FLAG | UNDERFLOW_FLAG
                                               : OVERFLOW_FLAG;
    if (!chosen->loops) return RLX_ERROR_DTYPE;
    const element total = chosen->loops->total;
    const convert_loop store = result == PAIR ? op->to_pairs : kernels->store[total][out->dtype];
    return open_operand(&chosen->output, out, OUTPUT, total, store);
}
