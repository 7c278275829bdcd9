#include "method.h"

#include <float.h>
#include <pthread.h>

static bool are_flags_lost;

// Valgrind raises none.
static void try_flags(void) {
    const float_mode callers = enter_default_float_mode();
    volatile double largest = DBL_MAX;
    clear_flags(OVERFLOW_FLAG);
    largest = largest * largest;
    are_flags_lost = !raised_flags(OVERFLOW_FLAG);
    restore_float_mode(callers);
}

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
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, try_flags);
    needs_pairs |= are_flags_lost;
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
