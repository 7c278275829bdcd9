#include <stddef.h>

#include "activate.h"

void activate_in_place(unsigned op, float *data, size_t count) {
    for (size_t i = 0; i < count; i++) data[i] = activate(op, data[i]);
}
