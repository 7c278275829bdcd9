// The shapes of the reducing loops. rlx_reduce_loops.h fills them in for each op and type.
#include <stddef.h>

#include "build.h"

// As with FOLD_LANES, the same for every instruction set.
enum { LINE_STEP = 16 };
// Asking for the start of the next page keeps one line moving.
enum { LEAD_BYTES = 8 * CACHE_LINE };
// A line's totals fill the widest machine vector.
#define LINE_LANES(total_type) (sizeof(total_type) > sizeof(float) ? LINE_STEP / 2 : LINE_STEP)

#define NO_FINISH(total, size) ((void)(size), (total))

#define JOIN_EACH(name, value_type, total_type, join)                                       \
    static void name(void *to, const void *from, size_t count) {                            \
        total_type *restrict totals = to;                                                   \
        const value_type *restrict values = from;                                           \
        for (size_t i = 0; i < count; i++) totals[i] = join(totals[i], values[i]);          \
    }

// Only float32 gets the unrolled loops, which take long to compile.
#define IS_SINGLE(type) _Generic((type)0, float: true, default: false)

// Then any grouping will do. Only a float64 total can round.
#define NEVER_ROUNDS(total_type) _Generic((total_type)0, double: false, default: true)

// A loop for each machine vector, so that the lanes stay in registers.
#define PER_VECTOR(size, count) (int)(WIDEST_BYTES / (size) < (count) ? WIDEST_BYTES / (size) : (count))
#define EACH_LANE(size, count)                                                              \
    _Pragma("GCC unroll 16") for (int start = 0; start < (count); start += PER_VECTOR(size, count)) \
        _Pragma("GCC unroll 1") for (int lane = start; lane < start + PER_VECTOR(size, count); lane++)

#define JOIN_ROWS(number, join)                                                             \
    INDEPENDENT for (size_t i = 0; i < count; i++) {                                        \
        __typeof__(*totals) total = join(totals[i], first_row[i]);                          \
        if (number > 1) total = join(total, second[i]);                                     \
        if (number > 2) total = join(total, third[i]);                                      \
        if (number > 3) total = join(total, fourth[i]);                                     \
        totals[i] = total;                                                                  \
    }

// Half a vector at a time. Left to itself, GCC loads a whole one and spends an instruction on
// splitting it.
static inline void widen_step(double *to, const float *from) {
#ifdef SIMD_HEADER
    _Pragma("GCC unroll 8") for (int lane = 0; lane < LINE_STEP; lane += N_LANES / 2)
        N_widen_singles(to + lane, from + lane);
#else
    for (int lane = 0; lane < LINE_STEP; lane++) to[lane] = from[lane];
#endif
}

// Values that are as wide as the totals are read directly, since GCC would copy them via the stack.
// Widened values are joined in pairs first, which halves the chain that a line waits for.
#define JOIN_LINE(line, join)                                                               \
    if ((int)width == LINE_STEP) {                                                          \
        EACH_LANE(sizeof **lanes, (int)width)                                               \
            lanes[line][lane] = join(lanes[line][lane], values[line][done + lane]);         \
    } else {                                                                                \
        double wide[LINE_STEP];                                                             \
        widen_step(wide, (const float *)(values[line] + done));                             \
        EACH_LANE(sizeof **lanes, (int)width)                                               \
            lanes[line][lane] = join(lanes[line][lane], join(wide[lane], wide[LINE_STEP / 2 + lane])); \
    }

#define SLIDE_UNROLLED(taps, stride, join)                                                  \
    for (size_t i = 0; i < count; i++) {                                                    \
        __typeof__(*totals) total = join(columns[i * stride], columns[i * stride + 1]);     \
        if (taps > 2) total = join(total, columns[i * stride + 2]);                         \
        if (taps > 3) total = join(total, columns[i * stride + 3]);                         \
        totals[i] = total;                                                                  \
    }

#define SLIDE_BY(stride, join)                                                              \
    for (size_t i = 0; i < count; i++) totals[i] = columns[i * (stride)];                   \
    for (int64_t tap = 1; tap < window->kernel; tap++) {                                    \
        const size_t shift = (size_t)(tap * window->dilation);                              \
        for (size_t i = 0; i < count; i++) totals[i] = join(totals[i], columns[i * (stride) + shift]); \
    }

// Four at a time, so that the chain from one total to the next is short.
#define SCAN_BY(step, join)                                                                 \
    for (; count >= 4; count -= 4, values += 4 * step, totals += 4 * step) {                \
        const __typeof__(total) one = values[0], two = join(one, values[step]),             \
                                third = values[2 * step];                                   \
        totals[0] = join(total, one);                                                       \
        totals[step] = join(total, two);                                                    \
        totals[2 * step] = join(totals[step], third);                                       \
        totals[3 * step] = total = join(total, join(two, join(third, values[3 * step])));   \
    }                                                                                       \
    for (size_t i = 0; i < count; i++)                                                      \
        totals[(ptrdiff_t)i * step] = total = join(total, values[(ptrdiff_t)i * step]);

#define FOLD_ODD_RUNS(type, runs_start, length, join)                                       \
    INDEPENDENT for (size_t run = 0; run < runs; run++) {                                   \
        __typeof__(all[0][0]) *total = (__typeof__(total))to + run, joined = *total;        \
        for (size_t i = 0; i < (length); i++)                                               \
            joined = join(joined, ((const type *)(runs_start))[run * (length) + i]);        \
        *total = joined;                                                                    \
    }

#define REDUCE_LOOPS(name, value_type, total_type, total_element, first, join, last)        \
    static void name##_starting(void *to, size_t count) {                                   \
        total_type *totals = to;                                                            \
        for (size_t i = 0; i < count; i++) totals[i] = first;                               \
    }                                                                                       \
    JOIN_EACH(name##_adding, value_type, total_type, join)                                  \
    JOIN_EACH(name##_merging, total_type, total_type, join)                                 \
    static void name##_halving(total_type *restrict to, const total_type *restrict from, size_t count) { \
        for (size_t i = 0; i < count; i++) to[i] = join(from[2 * i], from[2 * i + 1]);      \
    }                                                                                       \
    static inline void name##_ending(total_type *total, total_type *lanes, size_t count) {  \
        _Pragma("GCC unroll 5") for (size_t half = count / 2; half; half /= 2)              \
            name##_merging(lanes, lanes + half, half);                                      \
        *total = join(*total, lanes[0]);                                                    \
    }                                                                                       \
    static void name##_folding(void *to, const void *from, size_t count) {                  \
        const value_type *values = from;                                                    \
        total_type lanes[FOLD_LANES], *total = to;                                          \
        for (int lane = 0; lane < FOLD_LANES; lane++) lanes[lane] = first;                  \
        if (NEVER_ROUNDS(total_type) && count >= 2 * FOLD_LANES) {                          \
            total_type others[FOLD_LANES];                                                  \
            name##_starting(others, FOLD_LANES);                                            \
            for (; count >= 2 * FOLD_LANES; count -= 2 * FOLD_LANES, values += 2 * FOLD_LANES) \
                EACH_LANE(sizeof *lanes, FOLD_LANES) {                                      \
                    lanes[lane] = join(lanes[lane], values[lane]);                          \
                    others[lane] = join(others[lane], values[FOLD_LANES + lane]);           \
                }                                                                           \
            name##_merging(lanes, others, FOLD_LANES);                                      \
        }                                                                                   \
        for (; count >= FOLD_LANES; count -= FOLD_LANES, values += FOLD_LANES) {            \
            double wide[FOLD_LANES];                                                        \
            const bool widens = sizeof(value_type) < sizeof(total_type);                    \
            if (widens) widen_step(wide, (const float *)values);                            \
            if (widens) widen_step(wide + LINE_STEP, (const float *)values + LINE_STEP);    \
            EACH_LANE(sizeof *lanes, FOLD_LANES)                                            \
                lanes[lane] = join(lanes[lane], widens ? (total_type)wide[lane] : (total_type)values[lane]); \
        }                                                                                   \
        name##_adding(lanes, values, count);                                                \
        name##_ending(total, lanes, FOLD_LANES);                                            \
    }                                                                                       \
    static void name##_adding_rows(void *to, const void *const *rows, int row_count, size_t count) { \
        if ((!IS_SINGLE(value_type) && row_count < LINES) || row_count == 1) {                                     \
            for (int row = 0; row < row_count; row++) name##_adding(to, rows[row], count);  \
            return;                                                                         \
        }                                                                                   \
        total_type *totals = to;                                                            \
        const value_type *first_row = rows[0], *second = rows[1],                           \
                         *third = rows[row_count > 2 ? 2 : 0], *fourth = rows[row_count - 1];       \
        if (IS_SINGLE(value_type) && row_count == 2) { JOIN_ROWS(2, join) }                                          \
        else if (IS_SINGLE(value_type) && row_count == 3) { JOIN_ROWS(3, join) }                                     \
        else { JOIN_ROWS(4, join) }                                                         \
    }                                                                                       \
    static void name##_folding_lines(void *to, const void *const lines[LINES], size_t count) { \
        const value_type *const values[LINES] = {lines[0], lines[1], lines[2], lines[3]};   \
        enum { width = LINE_LANES(total_type) };                                            \
        total_type lanes[LINES][width], *totals = to;                                       \
        size_t done = 0;                                                                    \
        if (IS_SINGLE(value_type) && count >= LINE_STEP) {                                  \
            name##_starting(lanes, LINES * width);                                          \
            for (; done + LINE_STEP <= count; done += LINE_STEP) {                          \
                JOIN_LINE(0, join) JOIN_LINE(1, join) JOIN_LINE(2, join) JOIN_LINE(3, join) \
            }                                                                               \
            for (int line = 0; line < LINES; line++) name##_ending(totals + line, lanes[line], width); \
        }                                                                                   \
        for (int line = 0; line < LINES && done < count; line++)                            \
            name##_folding(totals + line, values[line] + done, count - done);               \
    }                                                                                       \
    static void name##_folding_line(void *total, const void *line, size_t count, bool asks_for_all) { \
        /* A load that straddles two cache lines costs twice as much. */                    \
        const size_t head = -(uintptr_t)line % CACHE_LINE / sizeof(value_type);             \
        if (NEVER_ROUNDS(total_type) && head && head < count) {                             \
            name##_folding(total, line, head);                                              \
            line = (const value_type *)line + head, count -= head;                          \
        }                                                                                   \
        const value_type *const values[2] = {line, (const value_type *)line + LINE_STEP};   \
        enum { width = LINE_LANES(total_type), page = PAGE / sizeof(value_type) };          \
        total_type lanes[2][width];                                                         \
        const size_t whole = IS_SINGLE(value_type) ? count - count % LINE_STEP : 0;         \
        if (whole) {                                                                        \
            name##_starting(lanes, 2 * width);                                              \
            for (size_t done = 0; done < whole;) {                                          \
                if (!asks_for_all) prefetch_ahead(values[0] + done, PAGE, PAGE + LEAD_BYTES); \
                const size_t end = whole - done < page ? whole : done + page;               \
                for (; NEVER_ROUNDS(total_type) && done + 2 * LINE_STEP <= end; done += 2 * LINE_STEP) { \
                    if (asks_for_all) prefetch_ahead(values[0] + done, 2 * PAGE, 2 * PAGE + 2 * CACHE_LINE); \
                    JOIN_LINE(0, join) JOIN_LINE(1, join)                                   \
                }                                                                           \
                for (; done < end; done += LINE_STEP) {                                     \
                    if (asks_for_all) prefetch_ahead(values[0] + done, 2 * PAGE, 2 * PAGE + CACHE_LINE); \
                    JOIN_LINE(0, join)                                                      \
                }                                                                           \
            }                                                                               \
            if (NEVER_ROUNDS(total_type)) name##_merging(lanes[0], lanes[1], width);        \
            name##_ending(total, lanes[0], width);                                          \
        }                                                                                   \
        if (whole < count) name##_folding(total, values[0] + whole, count - whole);         \
    }                                                                                       \
    static void name##_sliding(void *to, const void *from, size_t count, const rlx_window *window) { \
        total_type *restrict totals = to;                                                   \
        const total_type *restrict columns = from;                                          \
        const size_t stride = (size_t)window->stride;                                       \
        const int64_t taps = IS_SINGLE(value_type) && window->dilation == 1 ? window->kernel : 0; \
        if (taps == 2 && stride == 2) { SLIDE_UNROLLED(2, 2, join) }                        \
        else if (taps == 3 && stride == 2) { SLIDE_UNROLLED(3, 2, join) }                   \
        else if (taps == 3 && stride == 3) { SLIDE_UNROLLED(3, 3, join) }                   \
        else if (taps == 4 && stride == 4) { SLIDE_UNROLLED(4, 4, join) }                   \
        else if (stride == 1) { SLIDE_BY(1, join) }                                         \
        else if (stride == 2) { SLIDE_BY(2, join) }                                         \
        else { SLIDE_BY(stride, join) }                                                     \
    }                                                                                       \
    static void name##_finishing(void *to, size_t count, const double *sizes, double size) { \
        total_type *restrict totals = to;                                                   \
        for (size_t i = 0; !sizes && i < count; i++) totals[i] = ONE_NAN(last(totals[i], size)); \
        for (size_t i = 0; sizes && i < count; i++)                                         \
            totals[i] = ONE_NAN(last(totals[i], sizes[i] * size));                          \
    }                                                                                       \
    static void name##_folding_runs(void *to, const void *from, size_t runs, size_t count) { \
        enum { width = LINE_LANES(total_type) };                                            \
        total_type all[2][MOST_RUNS * LINE_STEP];                                           \
        size_t each = count < 2 * LINE_STEP ? count / 2 : width;                            \
        if (count < 2 * LINE_STEP && (count % 2 || !count)) {                               \
            if (count == 3) FOLD_ODD_RUNS(value_type, from, 3, join)                        \
            else FOLD_ODD_RUNS(value_type, from, count, join)                               \
            return;                                                                         \
        }                                                                                   \
        for (size_t i = 0; count < 2 * LINE_STEP && i < runs * each; i++)                   \
            all[0][i] = join(((const value_type *)from)[2 * i], ((const value_type *)from)[2 * i + 1]); \
        for (size_t run = 0; count >= 2 * LINE_STEP && run < runs; run++) {                 \
            const value_type *const values[1] = {(const value_type *)from + run * count};   \
            total_type lanes[1][width];                                                     \
            size_t done = 0;                                                                \
            name##_starting(lanes, width);                                                  \
            for (; IS_SINGLE(value_type) && done + LINE_STEP <= count; done += LINE_STEP) { \
                JOIN_LINE(0, join)                                                          \
            }                                                                               \
            for (; !IS_SINGLE(value_type) && done + 4 * width <= count; done += 4 * width)  \
                EACH_LANE(sizeof **lanes, (int)width) {                                     \
                    const value_type *own = values[0] + done + lane;                        \
                    const total_type half = join(join(lanes[0][lane], own[0]), own[width]); \
                    lanes[0][lane] = join(join(half, own[2 * width]), own[3 * width]);      \
                }                                                                           \
            /* A mere copy would keep the lanes in memory. */                               \
            name##_starting(all[0] + run * width, width);                                   \
            EACH_LANE(sizeof **lanes, (int)width)                                           \
                all[0][run * width + lane] = join(all[0][run * width + lane], lanes[0][lane]); \
            for (; done + width <= count; done += width)                                    \
                name##_adding(all[0] + run * width, values[0] + done, width);               \
            name##_adding(all[0] + run * width, values[0] + done, count - done);            \
        }                                                                                   \
        int turn = 0;                                                                       \
        for (; each % 2 == 0; turn = !turn) name##_halving(all[!turn], all[turn], runs * (each /= 2)); \
        if (each == 1) name##_merging(to, all[turn], runs);                                 \
        else FOLD_ODD_RUNS(total_type, all[turn], each, join)                               \
    }                                                                                       \
    static void name##_scanning(void *carry, void *to, const void *from, size_t count, bool backwards) { \
        const size_t start = backwards ? count - 1 : 0;                                     \
        total_type total = *(total_type *)carry, *restrict totals = (total_type *)to + start; \
        const value_type *restrict values = (const value_type *)from + start;               \
        if (backwards) { SCAN_BY(-1, join) } else { SCAN_BY(1, join) }                      \
        *(total_type *)carry = total;                                                       \
    }                                                                                       \
    static const reduce_loops name = {                                                      \
        total_element, name##_starting, name##_adding_rows, name##_merging,                 \
        name##_folding, name##_folding_lines, name##_folding_line, name##_sliding,          \
        name##_finishing, name##_scanning, name##_folding_runs,                                                  \
    };

#include "range_loops.h"
#include "rlx_reduce_loops.h"

const reduce_kernels FOR_THIS_ISA(reduce) = {.reduce = pick_reduce, .pool = pick_pool};
