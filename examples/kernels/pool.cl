// 2-D pooling with square windows, on a 3-D grid. The host sends pool ids.
#ifdef MENDED
enum { MAX, MEAN, SUM, MIN, PROD };
#else
enum { SUM, MEAN, MAX, MIN, PROD }; // Fault: these are a reduction's.
#endif

typedef struct {
    int h, w, out_h, out_w, window, stride, pad;
} Shape;

__kernel void pool(__global float *arena, ulong in, ulong out, int op, Shape s) {
    const int column = get_global_id(0), row = get_global_id(1), plane = get_global_id(2);
    if (column >= s.out_w || row >= s.out_h) return;
    const int top = row * s.stride - s.pad, left = column * s.stride - s.pad;
    float total = op == MAX ? -INFINITY : op == MIN ? INFINITY : op == PROD ? 1.0f : 0.0f;
    for (int i = max(top, 0); i < min(top + s.window, s.h); i++)
        for (int j = max(left, 0); j < min(left + s.window, s.w); j++) {
            const float value = arena[in + (plane * s.h + i) * s.w + j];
            if (op == MAX) total = fmax(total, value);
            else if (op == MIN) total = fmin(total, value);
            else total = op == PROD ? total * value : total + value;
        }
    if (op == MEAN) total /= s.window * s.window;
    arena[out + (plane * s.out_h + row) * s.out_w + column] = total;
}
