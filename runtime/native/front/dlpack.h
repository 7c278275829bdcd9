// What the front uses of DLPack 1.x, and of the table that a tensor type offers for it in C.
#ifndef DLPACK_H
#define DLPACK_H

#include <stdint.h>

enum { DLPACK_MAJOR = 1, DLPACK_CPU = 1 };

typedef struct {
    void *data;
    int32_t device_type, device_id, ndim;
    uint8_t code, bits;
    uint16_t lanes;
    // The strides count elements.
    int64_t *shape, *strides;
    uint64_t byte_offset;
} dlpack_tensor;

typedef struct dlpack_managed {
    uint32_t major, minor;
    void *context;
    void (*deleter)(struct dlpack_managed *self);
    uint64_t flags;
    dlpack_tensor tensor;
} dlpack_managed;

// A function gives 0, or else sets a Python exception.
typedef struct {
    uint32_t major, minor;
    void *older_table, *allocate, *export_managed;
    int (*to_object)(dlpack_managed *owned, void **object);
    // May be NULL. What it describes lasts until Python runs again.
    int (*describe)(void *object, dlpack_tensor *tensor);
} dlpack_exchange;

#endif
