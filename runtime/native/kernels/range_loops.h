// The loops of a linear reduction whose totals are pairs, and so never leave the range. They join
// in the order of the float64 loops, and round as those do wherever those stay in range.
#ifndef RANGE_LOOPS_H
#define RANGE_LOOPS_H

#define BITS_OF rlx_prim_bits_f64
#define WITH_BITS rlx_prim_from_bits_u64

// JOINTLY linear, as a sum is. The total is `value` joined with `extra` * UNIT. Huge elements go to
// `extra`, so neither part can overflow, and tiny ones are never scaled.
#define UNIT 0x1p64
#define JOINTLY_START(first) ((pair){first, first})
#define JOINTLY_JOIN(join, a, b) ((pair){join(a.value, b.value), join(a.extra, b.extra)})
#define JOINTLY_TIDY(total) (total)
#define JOINTLY_PAIR(x) \
    _Generic(x, double: by_size, int64_t: signed_halves, uint64_t: halves, pair: as_it_is)(x)

static inline pair as_it_is(pair total) { return total; }

static inline pair by_size(double x) {
    const uint64_t if_moderate = -(uint64_t)(fabs(x) < 0x1p1023 / UNIT);
    return (pair){WITH_BITS(BITS_OF(x) & if_moderate), WITH_BITS(BITS_OF(x) & ~if_moderate) / UNIT};
}

// Both halves are exact, and so are the totals of two million of them.
#define HALVES(x, half) ((pair){(double)(x % half), (double)(x / half) * (half / UNIT)})
static inline pair signed_halves(int64_t x) { return HALVES(x, 0x100000000); }
static inline pair halves(uint64_t x) { return HALVES(x, 0x100000000u); }

// An inexact sum is marked as odd, so that a second, coarser rounding is right.
static inline double to_odd(double a, double b, double nearest) {
    const double b_part = nearest - a, lost = (a - (nearest - b_part)) + (b - b_part);
    const bool overshoots = lost != 0 && (lost < 0) != (nearest < 0);
    return WITH_BITS((BITS_OF(nearest) - overshoots) | (lost != 0));
}

#define JOINTLY_FINISH(join, last, total, size)                                   \
    const double huge = total.extra * UNIT, whole = join(huge, total.value);      \
    if (isfinite(whole)) {                                                        \
        total = (pair){last(whole, size), last(to_odd(huge, total.value, whole), size)}; \
    } else {                                                                      \
        total.value = total.extra = last(join(total.extra, total.value / UNIT), size) * UNIT; \
    }

// SEPARATELY linear, as a product is. The total is `value` times 2 to the integer that has the bits
// of `extra`. Tidying brings `value` between 1 and 2, after which it can take four more elements.
#define SEPARATELY_START(first) ((pair){first, 0})
#define SEPARATELY_JOIN(join, a, b) \
    ((pair){join(a.value, b.value), WITH_BITS(BITS_OF(a.extra) + BITS_OF(b.extra))})
#define SEPARATELY_TIDY normalized
#define SEPARATELY_PAIR(x) _Generic(x, float: widened, double: split, pair: as_it_is)(x)

// A zero, an infinity or a NaN stays what it is, and its exponent means nothing.
static inline pair normalized(pair total) {
    const uint64_t bits = BITS_OF(total.value), field = 0x7FFull << 52, one = BITS_OF(1.0);
    const uint64_t if_regular = -(uint64_t)((total.value != 0) & (fabs(total.value) < INFINITY));
    return (pair){WITH_BITS(bits ^ ((bits ^ one) & field & if_regular)),
                  WITH_BITS(BITS_OF(total.extra) + ((bits & field) >> 52) - (one >> 52))};
}

static inline pair widened(float x) { return (pair){x, 0}; }

static inline pair split(double x) {
    const uint64_t lift = -(uint64_t)(fabs(x) < 0x1p-1022) & 64;
    return normalized((pair){x * WITH_BITS(BITS_OF(1.0) + (lift << 52)), WITH_BITS(-lift)});
}

static inline double times_power_of_two(double x, int64_t exponent) {
    enum { FAR = 4096 };
    return ldexp(x, exponent < -FAR ? -FAR : exponent > FAR ? FAR : (int)exponent);
}

#define SEPARATELY_FINISH(join, last, total, size) \
    total.value = total.extra =                    \
        times_power_of_two(last(total.value, size), (int64_t)BITS_OF(total.extra));

// What does not depend on the type of the elements.
#define RANGE_TOTALS(name, kind, first, join, last)                                        \
    static inline pair name##_joined(pair a, pair b) { return kind##_JOIN(join, a, b); }   \
    static void name##_starting(void *to, size_t count) {                                  \
        pair *totals = to;                                                                 \
        for (size_t i = 0; i < count; i++) totals[i] = kind##_START(first);                \
    }                                                                                      \
    static void name##_merging(void *to, const void *from, size_t count) {                 \
        pair *restrict totals = to;                                                        \
        const pair *restrict others = from;                                                \
        for (size_t i = 0; i < count; i++)                                                 \
            totals[i] = kind##_TIDY(name##_joined(totals[i], others[i]));                  \
    }                                                                                      \
    static void name##_pairing(void *to, const void *from, size_t count) {                 \
        const double *plain = from;                                                        \
        for (size_t i = 0; i < count; i++) ((pair *)to)[i] = kind##_PAIR(plain[i]);        \
    }                                                                                      \
    static void name##_sliding(void *to, const void *from, size_t count, const rlx_window *window) { \
        pair *restrict totals = to;                                                        \
        const pair *restrict columns = from;                                               \
        const size_t stride = (size_t)window->stride;                                      \
        for (size_t i = 0; i < count; i++) totals[i] = columns[i * stride];                \
        for (int64_t tap = 1; tap < window->kernel; tap++) {                               \
            columns += window->dilation;                                                   \
            for (size_t i = 0; i < count; i++)                                             \
                totals[i] = kind##_TIDY(name##_joined(totals[i], columns[i * stride]));    \
        }                                                                                  \
    }                                                                                      \
    static void name##_finishing(void *to, size_t count, const double *sizes, double size) { \
        for (size_t i = 0; i < count; i++) {                                               \
            pair total = ((pair *)to)[i];                                                  \
            kind##_FINISH(join, last, total, sizes ? sizes[i] * size : size)               \
            ((pair *)to)[i] = (pair){ONE_NAN(total.value), ONE_NAN(total.extra)};          \
        }                                                                                  \
    }

// The parts of the lanes lie apart, so that each fills whole vectors.
#define JOIN_LANES(shared, kind, rows, width)                                              \
    _Pragma("GCC unroll 1") for (size_t lane = 0; lane < width; lane++) {                  \
        pair total = {lane_values[lane], lane_extras[lane]};                               \
        _Pragma("GCC unroll 4") for (int row = 0; row < rows; row++)                       \
            total = shared##_joined(total, kind##_PAIR(values[row * FOLD_LANES + lane]));  \
        total = kind##_TIDY(total);                                                        \
        lane_values[lane] = total.value;                                                   \
        lane_extras[lane] = total.extra;                                                   \
    }

#define RANGE_LOOPS(name, value_type, shared, kind, first)                                 \
    static void name##_adding_rows(void *to, const void *const *rows, int row_count, size_t count) { \
        pair *restrict totals = to;                                                        \
        for (int row = 0; row < row_count; row++) {                                        \
            const value_type *restrict values = rows[row];                                 \
            for (size_t i = 0; i < count; i++)                                             \
                totals[i] = kind##_TIDY(shared##_joined(totals[i], kind##_PAIR(values[i]))); \
        }                                                                                  \
    }                                                                                      \
    static void name##_folding(void *to, const void *from, size_t count) {                 \
        const value_type *values = from;                                                   \
        double lane_values[FOLD_LANES], lane_extras[FOLD_LANES];                           \
        for (int lane = 0; lane < FOLD_LANES; lane++) {                                    \
            lane_values[lane] = kind##_START(first).value;                                 \
            lane_extras[lane] = kind##_START(first).extra;                                 \
        }                                                                                  \
        for (; count >= 4 * FOLD_LANES; count -= 4 * FOLD_LANES, values += 4 * FOLD_LANES) \
            JOIN_LANES(shared, kind, 4, FOLD_LANES)                                        \
        for (size_t width; count; count -= width, values += width) {                       \
            width = count < FOLD_LANES ? count : FOLD_LANES;                               \
            JOIN_LANES(shared, kind, 1, width)                                             \
        }                                                                                  \
        for (int half = FOLD_LANES / 2; half; half /= 2) {                                 \
            for (int lane = 0; lane < half; lane++) {                                      \
                const pair total =                                                         \
                    shared##_joined((pair){lane_values[lane], lane_extras[lane]},          \
                                    (pair){lane_values[lane + half], lane_extras[lane + half]}); \
                lane_values[lane] = total.value;                                           \
                lane_extras[lane] = total.extra;                                           \
            }                                                                              \
        }                                                                                  \
        shared##_merging(to, &(pair){lane_values[0], lane_extras[0]}, 1);                  \
    }                                                                                      \
    static void name##_folding_lines(void *to, const void *const lines[LINES], size_t count) { \
        for (int line = 0; line < LINES; line++) name##_folding((pair *)to + line, lines[line], count); \
    }                                                                                      \
    static void name##_folding_runs(void *to, const void *from, size_t runs, size_t count) { \
        for (size_t run = 0; run < runs; run++) {                                          \
            const value_type *values = (const value_type *)from + run * count;             \
            pair lanes[2 * LINE_STEP];                                                     \
            size_t each = count < 2 * LINE_STEP ? count : LINE_LANES(double);              \
            for (size_t i = 0; i < each; i++) lanes[i] = kind##_PAIR(values[i]);           \
            for (size_t i = each; i < count; i++)                                          \
                shared##_merging(&lanes[i % LINE_LANES(double)], (pair[]){kind##_PAIR(values[i])}, 1); \
            for (; each && each % 2 == 0; each /= 2)                                       \
                for (size_t i = 0; i < each / 2; i++)                                      \
                    lanes[i] = kind##_TIDY(shared##_joined(lanes[2 * i], lanes[2 * i + 1])); \
            for (size_t i = 0; i < each; i++) shared##_merging((pair *)to + run, &lanes[i], 1); \
        }                                                                                  \
    }                                                                                      \
    static void name##_scanning(void *carry, void *to, const void *from, size_t count, bool backwards) { \
        pair own = kind##_START(first), total = *(pair *)carry;                            \
        for (size_t done = 0; done < count; done++) {                                      \
            const size_t i = backwards ? count - 1 - done : done;                          \
            own = kind##_TIDY(shared##_joined(own, kind##_PAIR(((const value_type *)from)[i]))); \
            ((pair *)to)[i] = total = kind##_TIDY(shared##_joined(*(pair *)carry, own));   \
        }                                                                                  \
        *(pair *)carry = total;                                                            \
    }                                                                                      \
    static const reduce_loops name = {                                                     \
        PAIR, shared##_starting, name##_adding_rows, shared##_merging, name##_folding,     \
        name##_folding_lines, NULL, shared##_sliding, shared##_finishing,        \
        name##_scanning, name##_folding_runs,                                              \
    };

#endif
