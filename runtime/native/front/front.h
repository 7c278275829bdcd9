// The compiled front: a cache of what `bind` decided, which runs a repeated call without Python.
//
// It holds no rule. A call's signature has all that `bind` may have looked at, with a symbol in
// place of each length and no number's value. Any call that it does not know goes to Python.
#ifndef FRONT_H
#define FRONT_H

#include <Python.h>
#include <stdbool.h>
#include <stdlib.h>

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL rlx_front_numpy
#ifndef IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include "dlpack.h"
#include "rlxops.h"

// A call past one of these goes to Python each time.
enum {
    MOST_AXES = 8,
    MOST_OPERANDS = 64,
    MOST_SLOTS = 128,
    MOST_RESULTS = 32,
    MOST_LENGTHS = 16,
    MOST_NAMED = 8,
    MOST_WORDS = 512,
};

typedef struct {
    char *data;
    int32_t dtype, swapped, ndim;
    int64_t itemsize, shape[MOST_AXES], strides[MOST_AXES];
} layout;

typedef union {
    double real;
    int64_t whole;
} number;

// A type of tensors that may stand in place of NumPy's arrays.
typedef struct {
    PyObject *types;
    const dlpack_exchange *exchange;
} tensor_kind;

typedef struct {
    uint64_t words[MOST_WORDS], hash;
    int word_count;
    // The objects whose addresses are among the words.
    PyObject *named[MOST_NAMED];
    int named_count;
    // What each symbol stands for. The first two are 0 and 1.
    int64_t lengths[MOST_LENGTHS];
    int length_count;
    // The operands come first. A run fills in the others.
    layout slots[MOST_SLOTS];
    // By operand, and 0 for an array.
    number numbers[MOST_OPERANDS];
    int operand_count;
    // NULL where a result needs a new array.
    PyObject *outs[MOST_RESULTS];
    layout out_layouts[MOST_RESULTS];
    int out_count;
    // Of the pass that is running.
    rlx_array arrays[RLX_MAX_PROGRAM_ARRAYS];
    layout views[RLX_MAX_PROGRAM_ARRAYS];
} call;

// What Python made of a call's first run. `rlxops._binding.front` describes its words.
typedef struct plan {
    int64_t references;
    struct plan *next_forgotten;
    uint64_t hash, *signature;
    int word_count;
    // Whether it is only for these lengths.
    bool is_exact;
    int64_t lengths[MOST_LENGTHS];
    const int64_t *words;
    // It owns the words, the function `computes`, the results' dtypes, and what the words point to.
    PyObject *described, *computes, *dtypes;
    PyObject *named[MOST_NAMED];
    int named_count;
    // The last Python numbers, and the scalars that `computes` gave for them.
    bool has_computed;
    number numbers[MOST_OPERANDS], scalars[MOST_OPERANDS];
} plan;

typedef struct {
    int (*run)(const rlx_program *, const rlx_array *, const int64_t *, int);
    void *(*allocate)(size_t);
    void (*release)(void *);
    int64_t pooled_from_bytes;
    // Raises the error for a status, if it is one.
    PyObject *check;
} native_library;

extern native_library library;

// `arguments` are the work, its options, `out`, the device and the operands.
enum { WORK, OPTIONS, OUT, DEVICE, FIRST_OPERAND };

// False if the call has no signature. No exception is set.
bool describe_call(call *described, PyObject *const *arguments, Py_ssize_t count,
                   const tensor_kind *tensors);

plan *find_plan(const call *described);
int remember_plan(const call *described, PyObject *from_python);
void release_plan(plan *held);
void forget_plans(void);

// Gives the block to an object that NumPy takes for writable memory. On failure it is released.
PyObject *owner_of_pooled(void *block, int64_t bytes);

// NULL with no exception if Python must take the call after all.
PyObject *run_plan(plan *found, call *described, PyObject *const *operands,
                   const tensor_kind *tensors);

#endif
