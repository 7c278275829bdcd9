// Runs a plan on a call's arrays.
#include <math.h>

#include "front.h"

// In steps times elements. For less, other threads gain nothing from the GIL.
enum { WORTH_THE_GIL = 1 << 12, ALIGNMENT = 64 };

typedef struct {
    call *c;
    const int64_t *next;
    const tensor_kind *tensors;
    number scalars[MOST_OPERANDS];
    PyObject *results[MOST_RESULTS];
    // Of the slots that only the passes see.
    void *temporaries[MOST_SLOTS];
    bool is_pooled[MOST_SLOTS];
    int slot_count, result_count, temporary_count;
} run;

static int64_t take(run *r) { return *r->next++; }

static int32_t take_shape(run *r, int64_t *shape) {
    const int32_t ndim = (int32_t)take(r);
    for (int axis = 0; axis < ndim; axis++) {
        const int64_t symbol = take(r);
        shape[axis] = symbol < 0 ? ~symbol : r->c->lengths[symbol];
    }
    return ndim;
}

static bool compute_scalars(run *r, plan *found, PyObject *const *operands) {
    const size_t given_bytes = (size_t)r->c->operand_count * sizeof(number);
    if (!found->has_computed || memcmp(found->numbers, r->c->numbers, given_bytes)) {
        PyObject *given = PyTuple_New(r->c->operand_count);
        for (int index = 0; given && index < r->c->operand_count; index++)
            PyTuple_SetItem(given, index, Py_NewRef(operands[index]));
        PyObject *bytes = given ? PyObject_CallFunctionObjArgs(found->computes, given, NULL) : NULL;
        const bool has_bytes =
            bytes && PyBytes_Check(bytes) && (size_t)PyBytes_Size(bytes) <= sizeof found->scalars;
        if (has_bytes) {
            memcpy(found->scalars, PyBytes_AsString(bytes), (size_t)PyBytes_Size(bytes));
            memcpy(found->numbers, r->c->numbers, given_bytes);
            found->has_computed = true;
        }
        Py_XDECREF(bytes);
        Py_XDECREF(given);
        if (!has_bytes) return false;
    }
    // Another thread may compute other ones while this call runs.
    memcpy(r->scalars, found->scalars, sizeof r->scalars);
    return true;
}

// A number that the library converts as it loads must lie in the range that `bind` gave.
static bool take_scalar(run *r, int place) {
    layout *slot = &r->c->slots[r->slot_count++];
    slot->dtype = (int32_t)take(r);
    slot->swapped = slot->ndim = 0;
    const int64_t operand = take(r);
    const number low = {.whole = take(r)}, high = {.whole = take(r)};
    number *value = operand < 0 ? &r->scalars[place] : &r->c->numbers[operand];
    slot->data = (char *)value;
    if (operand < 0) return true;
    if (slot->dtype != RLX_FLOAT64) return low.whole <= value->whole && value->whole <= high.whole;
    return !isfinite(value->real) || (low.real <= value->real && value->real <= high.real);
}

static PyObject *new_array(layout *slot, int64_t bytes, bool is_in_order, PyObject *dtype) {
    void *pooled = NULL;
    PyObject *owner = NULL;
    if (bytes >= library.pooled_from_bytes) {
        if (!(pooled = library.allocate((size_t)bytes))) return NULL;
        if (!(owner = owner_of_pooled(pooled, bytes))) return NULL;
    }
    PyObject *array = PyArray_NewFromDescr(&PyArray_Type, (PyArray_Descr *)Py_NewRef(dtype),
                                           slot->ndim, (npy_intp *)slot->shape,
                                           is_in_order ? NULL : (npy_intp *)slot->strides, pooled,
                                           pooled ? NPY_ARRAY_WRITEABLE : 0, NULL);
    if (!array) {
        Py_XDECREF(owner);
    } else if (owner && PyArray_SetBaseObject((PyArrayObject *)array, owner)) {
        Py_CLEAR(array);
    } else {
        slot->data = PyArray_DATA((PyArrayObject *)array);
    }
    return array;
}

typedef struct {
    dlpack_managed managed;
    int64_t shape[MOST_AXES], strides[MOST_AXES];
    // Unless the elements are pooled, they follow.
    char elements[];
} owned_tensor;

static void delete_tensor(dlpack_managed *managed) {
    library.release(managed->context);
    free(managed);
}

static PyObject *new_tensor(layout *slot, int64_t bytes, uint8_t code, const tensor_kind *tensors) {
    const bool is_pooled = bytes >= library.pooled_from_bytes;
    owned_tensor *made = malloc(sizeof *made + (is_pooled ? 0 : (size_t)bytes + ALIGNMENT));
    void *pooled = made && is_pooled ? library.allocate((size_t)bytes) : NULL;
    if (!made || (is_pooled && !pooled)) return free(made), NULL;
    slot->data = pooled ? pooled : made->elements + -(uintptr_t)made->elements % ALIGNMENT;
    for (int axis = 0; axis < slot->ndim; axis++) {
        made->shape[axis] = slot->shape[axis];
        made->strides[axis] = slot->strides[axis] / slot->itemsize;
    }
    made->managed = (dlpack_managed){
        .major = DLPACK_MAJOR,
        .context = pooled,
        .deleter = delete_tensor,
        .tensor = {slot->data, DLPACK_CPU, 0, slot->ndim, code, (uint8_t)(8 * slot->itemsize), 1,
                   made->shape, made->strides, 0},
    };
    void *tensor;
    return tensors->exchange->to_object(&made->managed, &tensor) ? NULL : tensor;
}

// A result, if it has a dtype, or else a temporary.
static bool take_slot(run *r, PyObject *dtype) {
    layout *slot = &r->c->slots[r->slot_count++];
    const int32_t code = (int32_t)take(r);
    const uint8_t dlpack_code = (uint8_t)take(r);
    int64_t bytes = slot->itemsize = take(r);
    bool is_in_order = true, fits = true, is_empty = false;
    slot->swapped = false;
    slot->ndim = take_shape(r, slot->shape);
    for (int place = slot->ndim - 1; place >= 0; place--) {
        const int64_t axis = take(r);
        is_in_order &= axis == place;
        is_empty |= !slot->shape[axis];
        slot->strides[axis] = bytes;
        fits &= !__builtin_mul_overflow(bytes, slot->shape[axis] ? slot->shape[axis] : 1, &bytes);
    }
    PyObject *given =
        dtype && r->result_count < r->c->out_count ? r->c->outs[r->result_count] : NULL;
    if (given) *slot = r->c->out_layouts[r->result_count];
    slot->dtype = code;
    if (!fits) return false;
    if (is_empty) bytes = 1;
    if (!dtype) {
        const bool is_pooled = bytes >= library.pooled_from_bytes;
        r->is_pooled[r->temporary_count] = is_pooled;
        slot->data = (is_pooled ? library.allocate : malloc)((size_t)bytes);
        return (r->temporaries[r->temporary_count++] = slot->data);
    }
    PyObject *result = given        ? Py_NewRef(given)
                       : r->tensors ? new_tensor(slot, bytes, dlpack_code, r->tensors)
                                    : new_array(slot, bytes, is_in_order, dtype);
    return result && (r->results[r->result_count++] = result);
}

// Only axes of one element come or go.
static void take_view(run *r, rlx_array *array, layout *spare) {
    const layout *slot = &r->c->slots[take(r)];
    *array =
        (rlx_array){slot->data, slot->dtype, slot->swapped, slot->ndim, slot->shape, slot->strides};
    if (!take(r)) return;
    array->ndim = take_shape(r, spare->shape);
    array->shape = spare->shape;
    array->strides = spare->strides;
    for (int axis = 0, own = 0; axis < array->ndim; axis++) {
        while (spare->shape[axis] != 1 && slot->shape[own] == 1) own++;
        spare->strides[axis] = spare->shape[axis] == 1 ? 0 : slot->strides[own++];
    }
}

static int run_pass(run *r) {
    const rlx_program *program = (const rlx_program *)(uintptr_t)take(r);
    rlx_array *arrays = r->c->arrays;
    int64_t shape[MOST_AXES],
        work = program->window_count ? WORTH_THE_GIL : program->step_count + 1;
    const int ndim = take_shape(r, shape);
    for (int index = 0; index < program->input_count + program->result_count; index++)
        take_view(r, &arrays[index], &r->c->views[index]);
    for (int axis = 0; axis < ndim && work < WORTH_THE_GIL; axis++)
        work *= shape[axis] && shape[axis] < WORTH_THE_GIL ? shape[axis] : WORTH_THE_GIL;
    PyThreadState *state = work < WORTH_THE_GIL ? NULL : PyEval_SaveThread();
    const int status = library.run(program, arrays, shape, ndim);
    if (state) PyEval_RestoreThread(state);
    return status;
}

static PyObject *delivered(run *r, bool is_tuple) {
    if (!is_tuple) return Py_NewRef(r->results[0]);
    PyObject *tuple = PyTuple_New(r->result_count);
    for (int index = 0; tuple && index < r->result_count; index++)
        PyTuple_SetItem(tuple, index, Py_NewRef(r->results[index]));
    return tuple;
}

static PyObject *run_all(run *r, plan *found, PyObject *const *operands) {
    const int64_t scalars = take(r), temporaries = take(r), passes = take(r), is_tuple = take(r);
    if (found->computes && !compute_scalars(r, found, operands)) return NULL;
    for (r->slot_count = 0; r->slot_count < r->c->operand_count; r->slot_count++)
        r->c->slots[r->slot_count].dtype = (int32_t)take(r);
    for (int place = 0; place < scalars; place++)
        if (!take_scalar(r, place)) return NULL;
    const Py_ssize_t results = Py_SIZE(found->dtypes);
    for (Py_ssize_t index = 0; index < results + temporaries; index++)
        if (!take_slot(r, index < results ? PyTuple_GetItem(found->dtypes, index) : NULL))
            // Python has the words for memory that is not to be had.
            return PyErr_Clear(), NULL;
    for (int64_t index = 0; index < passes; index++) {
        const int status = run_pass(r);
        PyObject *passed = status ? PyObject_CallFunction(library.check, "i", status) : NULL;
        if (status && !passed) return NULL;
        Py_XDECREF(passed);
    }
    return delivered(r, is_tuple);
}

PyObject *run_plan(plan *found, call *c, PyObject *const *operands, const tensor_kind *tensors) {
    run r;
    r.c = c;
    r.next = found->words;
    r.tensors = tensors;
    r.result_count = r.temporary_count = 0;
    PyObject *result = run_all(&r, found, operands);
    for (int index = 0; index < r.result_count; index++) Py_DECREF(r.results[index]);
    for (int index = 0; index < r.temporary_count; index++)
        (r.is_pooled[index] ? library.release : free)(r.temporaries[index]);
    return result;
}
