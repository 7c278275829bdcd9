// The module rlxops._front.
#define IMPORTS_NUMPY
#include "front.h"

native_library library;

enum { MOST_WATCHED = 16 };

// The plans hold while the environment's variables about devices stay as they are.
static struct {
    PyObject *module_names, *name, *environment, *variables;
    PyObject *keys[MOST_WATCHED], *values[MOST_WATCHED];
    Py_ssize_t key_count;
    // The dictionary's last entry, and the position from which it is the next one.
    PyObject *last_key, *last_value;
    Py_ssize_t last_position, size;
    // Counts the changes, so that a plan which was made across one is not kept.
    uint64_t generation;
} watched;

// A new key comes last, and Python encodes each key and value into a new object, unless it has
// one byte. So one look stands for a search for each variable that is not set.
static bool has_new_keys(void) {
    PyObject *key = NULL, *value = NULL, *variables = watched.variables;
    Py_ssize_t position = watched.last_position;
    if (PyDict_Size(variables) == watched.size && PyDict_Next(variables, &position, &key, &value) &&
        key == watched.last_key && value == watched.last_value &&
        !PyDict_Next(variables, &position, NULL, NULL))
        return false;
    const bool were_none = !watched.size;
    Py_CLEAR(watched.last_key);
    Py_CLEAR(watched.last_value);
    position = 0;
    for (Py_ssize_t before = 0; PyDict_Next(variables, &position, &key, &value); before = position)
        watched.last_position = before;
    if (!(watched.size = PyDict_Size(variables))) return !were_none;
    watched.last_key = Py_NewRef(key);
    watched.last_value = Py_NewRef(value);
    return true;
}

// False if there is no telling.
static bool watch_environment(void) {
    if (!watched.variables ||
        PyDict_GetItemWithError(watched.module_names, watched.name) != watched.environment)
        return false;
    // Python warns of a new variable that looks misspelt.
    const bool has_others = has_new_keys();
    bool has_changed = has_others;
    for (Py_ssize_t index = 0; index < watched.key_count; index++) {
        if (!has_others && !watched.values[index]) continue;
        PyObject *now = PyDict_GetItemWithError(watched.variables, watched.keys[index]);
        if (now == watched.values[index]) continue;
        Py_XDECREF(watched.values[index]);
        watched.values[index] = Py_XNewRef(now);
        has_changed = true;
    }
    if (has_changed) {
        watched.generation++;
        forget_plans();
    }
    return true;
}

static PyObject *lengths_of(const call *c) {
    PyObject *lengths = PyTuple_New(c->length_count);
    for (int index = 0; lengths && index < c->length_count; index++) {
        PyObject *length = PyLong_FromLongLong(c->lengths[index]);
        if (!length || PyTuple_SetItem(lengths, index, length)) Py_CLEAR(lengths);
    }
    return lengths;
}

// `miss(lengths, *arguments)` gives the result, and a plan or None. It gets lengths only if a plan
// is wanted.
static PyObject *through_python(PyObject *miss, const call *c, PyObject *const *arguments,
                                Py_ssize_t count) {
    PyObject *given = PyTuple_New(count + 1), *result = NULL, *made;
    PyObject *lengths = c ? lengths_of(c) : Py_NewRef(Py_None);
    if (!given || !lengths) return Py_XDECREF(given), Py_XDECREF(lengths), NULL;
    PyTuple_SetItem(given, 0, lengths);
    for (Py_ssize_t index = 0; index < count; index++)
        PyTuple_SetItem(given, index + 1, Py_NewRef(arguments[index]));
    const uint64_t generation = watched.generation;
    for (int index = 0; c && index < c->named_count; index++) Py_INCREF(c->named[index]);
    PyObject *answer = PyObject_CallObject(miss, given);
    if (answer && PyArg_ParseTuple(answer, "OO", &result, &made)) {
        const bool is_kept =
            c && made != Py_None && watch_environment() && generation == watched.generation;
        result = is_kept && remember_plan(c, made) ? NULL : Py_NewRef(result);
    }
    for (int index = 0; c && index < c->named_count; index++) Py_DECREF(c->named[index]);
    Py_XDECREF(answer);
    Py_DECREF(given);
    return result;
}

// `self` has the function for a miss, and for tensors their types and their exchange table.
static PyObject *call_op(PyObject *self, PyObject *const *arguments, Py_ssize_t count) {
    if (count < FIRST_OPERAND) return PyErr_Format(PyExc_TypeError, "too few arguments");
    tensor_kind kind, *tensors = NULL;
    if (Py_SIZE(self) > 1) {
        kind = (tensor_kind){PyTuple_GetItem(self, 1), PyLong_AsVoidPtr(PyTuple_GetItem(self, 2))};
        tensors = &kind;
    }
    // A call is too large for a small thread's stack.
    static call *spare;
    call *c = spare ? spare : PyMem_Malloc(sizeof *c);
    if (!c) return PyErr_NoMemory();
    spare = NULL;
    const bool has_signature = watch_environment() && describe_call(c, arguments, count, tensors);
    plan *found = has_signature ? find_plan(c) : NULL;
    const call *wanted = has_signature && !found ? c : NULL;
    PyObject *result = found ? run_plan(found, c, arguments + FIRST_OPERAND, tensors) : NULL;
    if (found) release_plan(found);
    if (!result && !PyErr_Occurred())
        result = through_python(PyTuple_GetItem(self, 0), wanted, arguments, count);
    if (spare) PyMem_Free(spare);
    spare = c;
    return result;
}

static PyMethodDef call_method = {"call", (PyCFunction)(void (*)(void))call_op, METH_FASTCALL,
                                  "call(work, options, out, device, *operands)"};

static PyObject *caller(PyObject *module, PyObject *arguments) {
    PyObject *miss, *types = NULL, *capsule = NULL;
    if (!PyArg_ParseTuple(arguments, "O|O!O", &miss, &PyTuple_Type, &types, &capsule)) return NULL;
    const dlpack_exchange *exchange =
        capsule ? PyCapsule_GetPointer(capsule, "dlpack_exchange_api") : NULL;
    if (capsule && !exchange) return NULL;
    if (types && !(exchange && exchange->major == DLPACK_MAJOR && exchange->describe))
        Py_RETURN_NONE;
    PyObject *self = types ? Py_BuildValue("OON", miss, types, PyLong_FromVoidPtr((void *)exchange))
                           : PyTuple_Pack(1, miss);
    PyObject *function = self ? PyCFunction_NewEx(&call_method, self, NULL) : NULL;
    Py_XDECREF(self);
    (void)module;
    return function;
}

static PyObject *connect_library(PyObject *module, PyObject *arguments) {
    unsigned long long run, allocate, release;
    long long pooled_from_bytes;
    PyObject *check;
    if (!PyArg_ParseTuple(arguments, "KKKLO", &run, &allocate, &release, &pooled_from_bytes,
                          &check))
        return NULL;
    library = (native_library){(void *)(uintptr_t)run, (void *)(uintptr_t)allocate,
                               (void *)(uintptr_t)release, pooled_from_bytes, Py_NewRef(check)};
    (void)module;
    Py_RETURN_NONE;
}

static PyObject *watch(PyObject *module, PyObject *arguments) {
    PyObject *module_names, *name, *environment, *variables, *keys;
    if (!PyArg_ParseTuple(arguments, "O!UOO!O!", &PyDict_Type, &module_names, &name, &environment,
                          &PyDict_Type, &variables, &PyTuple_Type, &keys))
        return NULL;
    if (Py_SIZE(keys) > MOST_WATCHED) return PyErr_Format(PyExc_ValueError, "too many variables");
    // The process keeps these.
    Py_INCREF(arguments);
    watched.module_names = module_names;
    watched.name = name;
    watched.environment = environment;
    watched.variables = variables;
    watched.key_count = Py_SIZE(keys);
    for (Py_ssize_t index = 0; index < watched.key_count; index++)
        watched.keys[index] = PyTuple_GetItem(keys, index);
    (void)module;
    Py_RETURN_NONE;
}

static PyObject *forget(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    watched.generation++;
    forget_plans();
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {
    {"caller", caller, METH_VARARGS,
     "caller(miss[, tensor_types, exchange_table]): a `call`, or None if the table is of no use"},
    {"connect", connect_library, METH_VARARGS,
     "connect(run, allocate, release, pooled_from_bytes, check): the first three are addresses"},
    {"watch", watch, METH_VARARGS, "watch(*rlxops.env.raw_view(variables))"},
    {"forget", forget, METH_NOARGS, "forget(): drops every plan"},
    {NULL, NULL, 0, NULL},
};

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "rlxops._front",
                                        .m_size = -1, .m_methods = methods};

PyMODINIT_FUNC PyInit__front(void) {
    if (PyArray_ImportNumPyAPI() < 0) return NULL;
    PyObject *module = PyModule_Create(&definition);
    if (module &&
        (PyModule_AddIntMacro(module, MOST_AXES) || PyModule_AddIntMacro(module, MOST_OPERANDS) ||
         PyModule_AddIntMacro(module, MOST_SLOTS) || PyModule_AddIntMacro(module, MOST_RESULTS)))
        Py_CLEAR(module);
    return module;
}
