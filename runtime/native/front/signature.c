// Describes a call's arguments.
#include "front.h"

typedef enum { OBJECT = 1, WHOLE, REAL, TRUTH, SEQUENCE, ARRAY, TENSOR } tag;
enum { MOST_DEPTH = 4 };

static bool add(call *c, uint64_t word) {
    if (c->word_count == MOST_WORDS) return false;
    c->words[c->word_count++] = word;
    return true;
}

static bool add_tagged(call *c, tag kind, uint64_t value) { return add(c, value << 8 | kind); }

static bool add_named(call *c, PyObject *object) {
    if (c->named_count == MOST_NAMED) return false;
    c->named[c->named_count++] = object;
    return add(c, OBJECT) && add(c, (uintptr_t)object);
}

// Equal texts have one address then. The caller, or whoever interned it first, keeps that alive.
static bool add_text(call *c, PyObject *text) {
    Py_INCREF(text);
    PyUnicode_InternInPlace(&text);
    Py_DECREF(text);
    return add_named(c, text);
}

static bool as_whole(PyObject *value, int64_t *whole) {
    int overflow;
    *whole = PyLong_AsLongLongAndOverflow(value, &overflow);
    return !overflow;
}

static bool add_other_option(call *c, PyObject *option, int depth);

static inline bool add_option(call *c, PyObject *option, int depth) {
    if (option == Py_None) return add(c, 0);
    return PyUnicode_CheckExact(option) ? add_text(c, option) : add_other_option(c, option, depth);
}

static bool add_other_option(call *c, PyObject *option, int depth) {
    int64_t whole;
    if (PyBool_Check(option)) return add_tagged(c, TRUTH, option == Py_True);
    if (PyLong_CheckExact(option))
        return as_whole(option, &whole) && add(c, WHOLE) && add(c, (uint64_t)whole);
    const bool is_tuple = PyTuple_CheckExact(option);
    if (is_tuple || PyList_CheckExact(option)) {
        const Py_ssize_t count = Py_SIZE(option);
        if (depth == MOST_DEPTH || !add_tagged(c, SEQUENCE, (uint64_t)count)) return false;
        for (Py_ssize_t index = 0; index < count; index++)
            if (!add_option(c, (is_tuple ? PyTuple_GetItem : PyList_GetItem)(option, index),
                            depth + 1))
                return false;
        return true;
    }
    return add_named(c, option);
}

static bool is_dense(const layout *array) {
    uint64_t expected = (uint64_t)array->itemsize;
    for (int axis = array->ndim - 1; axis >= 0; expected *= (uint64_t)array->shape[axis--])
        if (array->shape[axis] != 1 && (uint64_t)array->strides[axis] != expected) return false;
    return true;
}

// A result is laid out by this. For each axis: 0 if its stride is, or else its rank by size.
static uint64_t order_of_strides(const layout *array) {
    uint64_t ranks = 0;
    for (int axis = 0; axis < array->ndim; axis++) {
        const int64_t stride = llabs(array->strides[axis]);
        ranks <<= 4;
        for (int other = 0; stride && other < array->ndim; other++)
            ranks += llabs(array->strides[other]) <= stride;
    }
    return ranks;
}

static bool add_layout(call *c, const layout *array, bool is_out) {
    uint64_t symbols = (uint64_t)array->ndim;
    for (int axis = 0; axis < array->ndim; axis++) {
        int symbol = 0;
        while (symbol < c->length_count && c->lengths[symbol] != array->shape[axis]) symbol++;
        if (symbol == MOST_LENGTHS) return false;
        if (symbol == c->length_count) c->lengths[c->length_count++] = array->shape[axis];
        symbols |= (uint64_t)symbol << (8 + 4 * axis);
    }
    if (is_dense(array)) return add(c, symbols);
    if (!add(c, symbols | 1u << 7)) return false;
    if (!is_out) return add(c, order_of_strides(array));
    // Whether an output overlaps itself depends on the numbers themselves.
    for (int axis = 0; axis < array->ndim; axis++)
        if (!add(c, (uint64_t)array->strides[axis]) || !add(c, (uint64_t)array->shape[axis]))
            return false;
    return true;
}

static bool add_array(call *c, PyObject *object, layout *array, bool is_out) {
    PyArrayObject *given = (PyArrayObject *)object;
    const PyArray_Descr *dtype = PyArray_DESCR(given);
    if ((array->ndim = PyArray_NDIM(given)) > MOST_AXES) return false;
    if (is_out && !PyArray_ISWRITEABLE(given)) return false;
    array->data = PyArray_DATA(given);
    array->itemsize = PyDataType_ELSIZE(dtype);
    array->swapped = PyArray_ISBYTESWAPPED(given);
    for (int axis = 0; axis < array->ndim; axis++) {
        array->shape[axis] = PyArray_DIM(given, axis);
        array->strides[axis] = PyArray_STRIDE(given, axis);
    }
    return add_tagged(c, ARRAY, (uint64_t)dtype->type_num << 1 | (uint64_t)array->swapped) &&
           add_layout(c, array, is_out);
}

static bool is_tensor(PyObject *object, const tensor_kind *tensors) {
    for (Py_ssize_t index = 0; index < Py_SIZE(tensors->types); index++)
        if (PyTuple_GetItem(tensors->types, index) == (PyObject *)Py_TYPE(object)) return true;
    return false;
}

static bool add_tensor(call *c, PyObject *object, layout *array, const tensor_kind *tensors) {
    dlpack_tensor given;
    if (!is_tensor(object, tensors) || tensors->exchange->describe(object, &given)) return false;
    if (given.device_type != DLPACK_CPU || given.ndim > MOST_AXES || given.lanes != 1) return false;
    if (!given.data || (given.ndim && !given.strides)) return false;
    array->data = (char *)given.data + given.byte_offset;
    array->ndim = given.ndim;
    array->itemsize = given.bits / 8;
    array->swapped = false;
    for (int axis = 0; axis < array->ndim; axis++) {
        array->shape[axis] = given.shape[axis];
        array->strides[axis] = given.strides[axis] * array->itemsize;
    }
    // PyTorch describes its integers of under 8 bits as bytes. Its dtypes last for ever.
    if (given.bits == 8) {
        PyObject *dtype = PyObject_GetAttrString(object, "dtype");
        Py_XDECREF(dtype);
        if (!dtype || !add(c, OBJECT) || !add(c, (uintptr_t)dtype)) return false;
    }
    return add_tagged(c, TENSOR, (uint64_t)given.code << 8 | given.bits) &&
           add_layout(c, array, false);
}

static bool add_operand(call *c, int index, PyObject *operand, const tensor_kind *tensors) {
    layout *array = &c->slots[index];
    number *value = &c->numbers[index];
    value->whole = 0;
    array->itemsize = 0;
    if (PyArray_CheckExact(operand)) return !tensors && add_array(c, operand, array, false);
    if (PyFloat_CheckExact(operand)) {
        value->real = PyFloat_AsDouble(operand);
        return add(c, REAL);
    }
    if (PyLong_CheckExact(operand) || PyBool_Check(operand))
        return as_whole(operand, &value->whole) && add(c, PyBool_Check(operand) ? TRUTH : WHOLE);
    return tensors && add_tensor(c, operand, array, tensors);
}

typedef struct {
    uintptr_t begin, end;
} byte_range;

static byte_range range_of(const layout *array) {
    byte_range range = {(uintptr_t)array->data,
                        (uintptr_t)array->data + (uintptr_t)array->itemsize};
    for (int axis = 0; axis < array->ndim; axis++) {
        if (!array->shape[axis]) return (byte_range){0, 0};
        const uintptr_t reach =
            (uintptr_t)array->strides[axis] * (uintptr_t)(array->shape[axis] - 1);
        *(array->strides[axis] < 0 ? &range.begin : &range.end) += reach;
    }
    return range;
}

static bool are_same(const layout *a, const layout *b) {
    bool same = a->data == b->data && a->ndim == b->ndim && a->itemsize == b->itemsize;
    for (int axis = 0; same && axis < a->ndim; axis++)
        same = a->shape[axis] == b->shape[axis] && a->strides[axis] == b->strides[axis];
    return same;
}

// Notes which arrays are the output itself. One that may overlap it in part has no signature.
static bool add_overlaps(call *c, const layout *out, const layout *others, int count) {
    const byte_range own = range_of(out);
    uint64_t same = 0;
    for (int index = 0; index < count; index++) {
        if (!others[index].itemsize) continue;
        const byte_range other = range_of(&others[index]);
        if (are_same(out, &others[index])) {
            same |= (uint64_t)1 << index;
        } else if (own.begin < other.end && other.begin < own.end) {
            return false;
        }
    }
    return add(c, same);
}

static bool add_outs(call *c, PyObject *out) {
    const bool is_tuple = PyTuple_CheckExact(out);
    const Py_ssize_t count = is_tuple ? Py_SIZE(out) : 1;
    if (count > MOST_RESULTS || !add(c, (uint64_t)count << 1 | is_tuple)) return false;
    for (c->out_count = 0; c->out_count < count; c->out_count++) {
        PyObject *each = is_tuple ? PyTuple_GetItem(out, c->out_count) : out;
        layout *array = &c->out_layouts[c->out_count];
        c->outs[c->out_count] = each == Py_None ? NULL : each;
        array->itemsize = 0;
        if (each == Py_None ? !add(c, 0)
                            : !PyArray_CheckExact(each) || !add_array(c, each, array, true) ||
                                  !add_overlaps(c, array, c->slots, c->operand_count) ||
                                  !add_overlaps(c, array, c->out_layouts, c->out_count))
            return false;
    }
    return true;
}

bool describe_call(call *c, PyObject *const *arguments, Py_ssize_t count,
                   const tensor_kind *tensors) {
    if (count - FIRST_OPERAND > MOST_OPERANDS) return false;
    c->word_count = c->named_count = c->out_count = 0;
    c->operand_count = (int)(count - FIRST_OPERAND);
    c->lengths[0] = 0;
    c->lengths[1] = 1;
    c->length_count = 2;
    bool is_known = add_named(c, arguments[WORK]) && add_option(c, arguments[OPTIONS], 0) &&
                    add_option(c, arguments[DEVICE], 0) && add(c, (uint64_t)count);
    for (int index = 0; is_known && index < c->operand_count; index++)
        is_known = add_operand(c, index, arguments[FIRST_OPERAND + index], tensors);
    if (is_known && arguments[OUT] != Py_None) is_known = !tensors && add_outs(c, arguments[OUT]);
    uint64_t hash = 0;
    for (int index = 0; index < c->word_count; index++) hash = (hash << 5) + hash + c->words[index];
    c->hash = hash * 0x9E3779B97F4A7C15u >> 32;
    // Python says what is wrong with a tensor that cannot be read.
    if (!is_known) PyErr_Clear();
    return is_known;
}
