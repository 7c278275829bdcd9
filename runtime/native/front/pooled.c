// The base of a large result, which gives its block back to the pool.
#include "front.h"

typedef struct {
    PyObject base;
    void *block;
    Py_ssize_t bytes;
} pooled;

static int lend(PyObject *self, Py_buffer *view, int flags) {
    return PyBuffer_FillInfo(view, self, ((pooled *)self)->block, ((pooled *)self)->bytes, 0,
                             flags);
}

static void destroy(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    library.release(((pooled *)self)->block);
    PyObject_Free(self);
    Py_DECREF(type);
}

static PyType_Slot slots[] = {
    {Py_bf_getbuffer, (void *)lend}, {Py_tp_dealloc, (void *)destroy}, {0}};
static PyType_Spec spec = {"rlxops._front.Pooled", sizeof(pooled), 0,
                           Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};

PyObject *owner_of_pooled(void *block, int64_t bytes) {
    static PyObject *type;
    if (!type) type = PyType_FromSpec(&spec);
    pooled *owner = type ? PyObject_New(pooled, (PyTypeObject *)type) : NULL;
    if (!owner) return library.release(block), NULL;
    owner->block = block;
    owner->bytes = (Py_ssize_t)bytes;
    return (PyObject *)owner;
}
