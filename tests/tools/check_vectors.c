// Holds the generated C header to files from `rlxops parity --export-vectors`, in 32-bit types.
// Usage: check_vectors ieee|shader FILE...
#include <stdio.h>
#include <stdlib.h>

#include "rlx_ops.h"

enum { MOST_AXES = 8, MOST_WORDS = 16, MOST_ELEMENTS = 1 << 17 };

typedef struct {
    int count;
    long at[MOST_AXES];
} Numbers;

static char call[32], by[32], input[32], result[32];
static int opcode;
static Numbers shape, result_shape, axes, kernel, stride, dilation, before, after, counts_padding;
static float data[MOST_ELEMENTS];
static long data_count;

static bool is(const char *a, const char *b) { return strcmp(a, b) == 0; }
static char *next_word(void) { return strtok(NULL, " \r\n"); }
static uint32_t pattern(const char *word) { return (uint32_t)strtoul(word, NULL, 16); }
static float as_float(uint32_t bits) { return rlx_prim_from_bits_u32(bits); }

static uint32_t rank(uint32_t bits) { return bits >> 31 ? ~bits : bits | 1u << 31; }
static bool is_nan(uint32_t bits) { return is(result, "float32") && bits << 1 > 0xFF000000u; }

static bool is_within(uint32_t got, uint32_t low, uint32_t high) {
    return is_nan(low) ? is_nan(got) : rank(low) <= rank(got) && rank(got) <= rank(high);
}

static Numbers numbers(void) {
    Numbers found = {0};
    for (char *word; (word = next_word());) found.at[found.count++] = atol(word);
    return found;
}

static uint32_t elementwise(const uint32_t *given) {
    if (is(input, "int32"))
        return (uint32_t)rlx_binary_default_i32(opcode, (int32_t)given[0], (int32_t)given[1]);
    float a = as_float(given[0]), b = as_float(given[1]), c = as_float(given[2]), value;
    if (is(call, "compare")) return rlx_compare_default(opcode, a, b) != 0;
    if (is(call, "unary"))
        value = rlx_activation_gelu_first(opcode, a);
    else if (is(call, "unary_backward"))
        value = rlx_activation_gelu_first_backward(opcode, a, b);
    else if (is(call, "binary"))
        value = rlx_binary_default(opcode, a, b);
    else if (is(by, "a"))
        value = rlx_binary_default_backward_a(opcode, a, b, c);
    else
        value = rlx_binary_default_backward_b(opcode, a, b, c);
    return rlx_prim_bits_f32(value);
}

typedef struct {
    long first, taps, step, padding_after;
} Window;

// The coordinates that each axis gives to the result at this place.
static void find_windows(long place, Window *windows) {
    for (int axis = shape.count - 1; axis >= 0; axis--) {
        int pooled = is(call, "pool") ? axis - (shape.count - kernel.count) : -1;
        bool is_reduced = false;
        for (int i = 0; i < axes.count; i++) is_reduced |= axes.at[i] == axis;
        long extent = is_reduced ? 1 : pooled < 0 ? shape.at[axis] : result_shape.at[axis];
        windows[axis] = (Window){place % extent, is_reduced ? shape.at[axis] : 1, 1, 0};
        if (pooled >= 0)
            windows[axis] = (Window){place % extent * stride.at[pooled] - before.at[pooled],
                                     kernel.at[pooled], dilation.at[pooled], after.at[pooled]};
        place /= extent;
    }
}

#define FOLD(part, ...) \
    (is(call, "pool") ? rlx_reduce_pool##part(__VA_ARGS__) : rlx_reduce_default##part(__VA_ARGS__))

static uint32_t folded(long place) {
    Window windows[MOST_AXES];
    find_windows(place, windows);
    long taps = 1, count = 0;
    for (int axis = 0; axis < shape.count; axis++) taps *= windows[axis].taps;
    float total = FOLD(_start, opcode), lost = 0;
    for (long tap = 0; tap < taps; tap++) {
        long offset = 0, rest = tap;
        bool is_inside = true, is_padded = true;
        for (int axis = 0; axis < shape.count; axis++) {
            Window window = windows[axis];
            long at = window.first + rest % window.taps * window.step;
            is_inside &= at >= 0 && at < shape.at[axis];
            is_padded &= at < shape.at[axis] + window.padding_after;
            offset = offset * shape.at[axis] + at;
            rest /= window.taps;
        }
        count += counts_padding.at[0] ? is_padded : is_inside;
        if (!is_inside) continue;
        lost = FOLD(_residual, opcode, total, data[offset], lost);
        total = FOLD(, opcode, total, data[offset]);
    }
    if (lost != 0 && isfinite(lost)) total += lost;
    return rlx_prim_bits_f32(FOLD(_finish, opcode, total, (float)count));
}

static bool passes(bool is_shader, uint32_t *got) {
    bool is_fold = is(call, "reduce") || is(call, "pool");
    uint32_t given[3] = {0}, wanted[MOST_WORDS];
    int count = 0;
    for (char *word; !is(word = next_word(), "=");)
        given[count++] = is_fold ? (uint32_t)atol(word) : pattern(word);
    *got = is_fold ? folded(given[0]) : elementwise(given);
    count = 0;
    for (char *word; (word = next_word());) wanted[count++] = pattern(word);
    for (int low = is_shader ? 3 : 1; low < (is_shader ? count : 3); low += 2)
        if (is_within(*got, wanted[low], wanted[low + 1])) return true;
    return false;
}

// Returns the number of failures. A file that is cut short is one.
static long check(const char *path, bool is_shader) {
    char line[256];
    FILE *file = fopen(path, "r");
    if (!file || !fgets(line, sizeof line, file)) exit(2);
    if (!is(line, "rlxops-vectors 1\n") && !is(line, "rlxops-vectors 1\r\n")) exit(2);
    long cases = 0, failures = 0, promised = -1;
    axes = counts_padding = (Numbers){0};
    for (long number = 2; fgets(line, sizeof line, file); number++) {
        const char *key = strtok(line, " \r\n");
        uint32_t got;
        if (is(key, "call"))
            strcpy(call, next_word());
        else if (is(key, "by"))
            strcpy(by, next_word());
        else if (is(key, "input"))
            strcpy(input, next_word());
        else if (is(key, "result"))
            strcpy(result, next_word());
        else if (is(key, "shape"))
            shape = numbers(), data_count = 0;
        else if (is(key, "result_shape"))
            result_shape = numbers();
        else if (is(key, "axes"))
            axes = numbers();
        else if (is(key, "kernel"))
            kernel = numbers();
        else if (is(key, "stride"))
            stride = numbers();
        else if (is(key, "dilation"))
            dilation = numbers();
        else if (is(key, "pad_before"))
            before = numbers();
        else if (is(key, "pad_after"))
            after = numbers();
        else if (is(key, "count_include_pad"))
            counts_padding = numbers();
        else if (is(key, "end"))
            promised = atol(next_word());
        else if (is(key, "id")) {
            const char *own = is(call, "pool") ? "pool" : call[0] == 'u' ? "gelu_first" : "default";
            if (is(next_word(), own)) opcode = atoi(next_word());
        } else if (is(key, "data")) {
            for (char *word; (word = next_word());) data[data_count++] = as_float(pattern(word));
        } else if (is(key, "case")) {
            cases++;
            if (!passes(is_shader, &got) && !failures++)
                printf("FAILED %s:%ld: it gives %08lx\n", path, number, (unsigned long)got);
        }
    }
    fclose(file);
    printf("%s: %ld cases\n", path, cases);
    return failures + (cases != promised);
}

int main(int count, char **words) {
    long failures = 0;
    for (int i = 2; i < count; i++) failures += check(words[i], is(words[1], "shader"));
    return failures != 0;
}
