#include <stddef.h>

// Its relu turns NaN into 0, and its neg is right.
void relu(const float *x, float *y, size_t count) {
    for (size_t i = 0; i < count; i++) y[i] = x[i] > 0 ? x[i] : 0;
}

void neg(const float *x, float *y, size_t count) {
    for (size_t i = 0; i < count; i++) y[i] = -x[i];
}
