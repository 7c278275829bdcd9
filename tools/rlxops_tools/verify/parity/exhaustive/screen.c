// Holds float32 results against a formula in float64, and picks out those worth settling.
//
// It is compiled for one op and one bound, which these macros give:
//   TRUTH(a, b)                 a call of one of the float64 functions of formulas.h
//   LIMIT                       in ULP; 0 asks for the true value, rounded
//   FLUSHES, NO_ERROR           whether a subnormal may read as zero, and an error that is none
//   NEAR_ZERO, ZERO_FROM, ZERO_TO   an absolute bound, or 0, and the interval where it holds
#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "screen.h"

// Far from zero, neighbouring floats are too far apart to interpolate a circular function, and
// libm is at its slowest. So the formula is handed the sine and cosine of the input at hand.
static _Thread_local struct {
    double angle, sin, cos;
    bool is_wanted;
} known = {.angle = NAN};

static inline bool is_known(double angle) {
    known.is_wanted = true;
    return angle == known.angle;
}
static inline double known_sin(double x) { return is_known(x) ? known.sin : sin(x); }
static inline double known_cos(double x) { return is_known(x) ? known.cos : cos(x); }
static inline double known_tan(double x) { return is_known(x) ? known.sin / known.cos : tan(x); }

#define sin known_sin
#define cos known_cos
#define tan known_tan
#include "formulas.h"
#undef sin
#undef cos
#undef tan

#ifdef __FMA__
#define MULTIPLY_ADD fma
#else
#define MULTIPLY_ADD(a, b, c) ((a) * (b) + (c))
#endif

enum { NODES = 6 };
// Chebyshev points of a block. Those at even places are the nodes, and the others check them.
static const int POINTS[2 * NODES - 1] = {0, 50, 195, 422, 707, 1024, 1340, 1625, 1852, 1997, 2047};
// In ULP: how near to the formula the polynomial must be at each check.
static const double TOLERANCE = 0x1p-10;
// In ULP: a result this near to the bound is not left to the polynomial.
static const double MARGIN = 0x1p-5;
// An angle sum has an absolute error near 2^-52, which is too much for a smaller result.
static const double SMALLEST_ANGLE_SUM = 0x1p-12;
// Stands for the second argument of a unary op.
static const float NO_ARGUMENT[BLOCK];

static inline uint64_t bits_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline double from_bits(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

// All values past this one have the same right answer. NaN goes through.
static inline double held(double truth) {
    truth = truth > 0x1p129 ? 0x1p129 : truth;
    return truth < -0x1p129 ? -0x1p129 : truth;
}

static inline double ulps_per_unit(double truth, double a) {
    double size = fabs(truth) > FLT_MIN ? fabs(truth) : FLT_MIN;
    size = size < FLT_MAX ? size : FLT_MAX;
    const uint64_t exponent = bits_of(size) & 0x7FFull << 52;
    const double relative = from_bits(((2046ull + FLT_MANT_DIG - 1) << 52) - exponent);
    const double absolute = NEAR_ZERO > 0 ? LIMIT / NEAR_ZERO : 0;
    return ((NEAR_ZERO > 0) & (ZERO_FROM <= a) & (a <= ZERO_TO)) ? absolute : relative;
}

// As Bound.errors in bounds.py, which has the last word.
static inline double error_of(double got, double truth, double a) {
    const bool are_nan = (got != got) & (truth != truth);
    if (LIMIT == 0) {
        const double wanted = (float)truth;
        const bool is_same = FLUSHES ? (got == wanted) | (fabs(got - wanted) < NO_ERROR)
                                     : bits_of(got) == bits_of(wanted);
        return (is_same | are_nan) ? 0 : 1;
    }
    const double shortfall = FLT_MAX - (got > 0 ? truth : -truth);
    double distance = fabs(got) > FLT_MAX ? shortfall : fabs(got - truth);
    distance = ((distance < (FLUSHES ? NO_ERROR : 0)) | are_nan) ? 0 : distance;
    const double error = distance * ulps_per_unit(truth, a);
    return error == error ? error : INFINITY;
}

static double formula(double a, double b) {
    (void)b;
    return held(TRUTH(a, b));
}

static void evaluate(const float *restrict a, const float *restrict b, double *restrict truth) {
    (void)b;
    for (int i = 0; i < BLOCK; i++) truth[i] = held(TRUTH((double)a[i], (double)b[i]));
}

static void evaluate_by_angle_sums(workspace *work, const float *x) {
    const double step = (double)x[1] - x[0], first_sin = sin(x[0]), first_cos = cos(x[0]);
    if (step != work->step) {
        work->step = step;
        for (int i = 0; i < BLOCK; i++) {
            work->sines[i] = sin(i * step);
            work->cosines[i] = cos(i * step);
        }
    }
    for (int i = 0; i < BLOCK; i++) {
        const double sine = first_sin * work->cosines[i] + first_cos * work->sines[i];
        const double cosine = first_cos * work->cosines[i] - first_sin * work->sines[i];
        known.sin = sine;
        known.cos = cosine;
        known.angle = fabs(sine * cosine) > SMALLEST_ANGLE_SUM ? x[i] : NAN;
        work->truth[i] = held(TRUTH((double)x[i], 0));
    }
    known.angle = NAN;
}

static inline double polynomial(const double differences[NODES], double place) {
    double value = differences[NODES - 1];
    for (int node = NODES - 2; node >= 0; node--)
        value = MULTIPLY_ADD(value, place - POINTS[2 * node], differences[node]);
    return value;
}

// Fills `truth` from a polynomial through the nodes, unless the checks refute it.
static bool interpolate(const float *x, double *restrict truth) {
    double values[2 * NODES - 1], differences[NODES], finest = 0;
    bool has_positive = false, has_negative = false, has_number = false;
    for (int i = 0; i < 2 * NODES - 1; i++) {
        values[i] = formula(x[POINTS[i]], 0);
        finest = fmax(finest, ulps_per_unit(values[i], x[POINTS[i]]));
        has_positive |= values[i] > 0;
        has_negative |= values[i] < 0;
        has_number |= !isnan(values[i]);
    }
    // Between two signs lies a zero, and there a ULP is smaller than at any of the points.
    if (has_positive && has_negative) return false;
    for (int node = 0; node < NODES; node++) differences[node] = values[2 * node];
    for (int order = 1; order < NODES; order++)
        for (int node = NODES - 1; node >= order; node--)
            differences[node] = (differences[node] - differences[node - 1]) /
                                (POINTS[2 * node] - POINTS[2 * (node - order)]);
    for (int i = 1; i < 2 * NODES - 1 && has_number; i += 2)
        if (!(fabs(polynomial(differences, POINTS[i]) - values[i]) * finest < TOLERANCE))
            return false;
    for (int i = 0; i < BLOCK; i++) truth[i] = polynomial(differences, i);
    return true;
}

// Only for speed: a cheaper test than error_of, which says no wherever a value is not finite.
static bool is_plainly_within(const double *truth, const float *a, const float *got, double floor) {
    if (LIMIT == 0 || !(fabs(truth[0]) < FLT_MAX)) return false;
    int64_t within = 0;
    for (int i = 0; i < BLOCK; i++)
        within += fabs(got[i] - truth[i]) * ulps_per_unit(truth[i], a[i]) <= floor;
    return within == BLOCK;
}

// Says whether an error is above `floor`, and if so fills in the errors.
static bool measure(workspace *restrict work, const float *restrict a, const float *restrict got,
                    double floor) {
    if (is_plainly_within(work->truth, a, got, floor)) return false;
    int64_t above = 0;
    for (int i = 0; i < BLOCK; i++) {
        work->errors[i] = error_of(got[i], work->truth[i], a[i]);
        above += work->errors[i] > floor;
    }
    return above > 0;
}

static bool has_error_above(const workspace *work, double floor) {
    int64_t above = 0;
    for (int i = 0; i < BLOCK; i++) above += work->errors[i] > floor;
    return above > 0;
}

static double flushed(float value) { return fabsf(value) < FLT_MIN ? value * 0.0 : value; }

static double least_error_when_flushed(double error, float a, float b, float got) {
    for (int choice = 1; choice < 4; choice++) {
        const double read_a = choice & 1 ? flushed(a) : a, read_b = choice & 2 ? flushed(b) : b;
        if (read_a != a || read_b != b)
            error = fmin(error, error_of(got, formula(read_a, read_b), read_a));
    }
    return error;
}

static void collect(workspace *work, const float *a, const float *b, const float *got) {
    for (int i = 0; i < BLOCK; i++) {
        double error = work->errors[i];
        if (!(error > work->worst.error)) continue;
        if (FLUSHES) error = least_error_when_flushed(error, a[i], b[i], got[i]);
        const finding found = {a[i], b[i], got[i], error};
        if (error <= LIMIT) {
            if (error > work->worst.error) work->worst = found;
            continue;
        }
        if (work->suspect_count < MOST_SUSPECTS) work->suspects[work->suspect_count] = found;
        work->suspect_count++;
        if (error > work->worst_suspect.error) work->worst_suspect = found;
    }
}

void screen_pairs(workspace *work, const float *a, const float *b, const float *got,
                  int64_t count) {
    for (int64_t at = 0; at < count; at += BLOCK) {
        evaluate(a + at, b + at, work->truth);
        if (measure(work, a + at, got + at, work->worst.error))
            collect(work, a + at, b + at, got + at);
    }
}

// Says whether the block is done with. If not, it must be held against the formula itself.
static bool passes_shortcut(workspace *work, const float *x, const float *got) {
    if (!interpolate(x, work->truth)) {
        if (!known.is_wanted) return false;
        evaluate_by_angle_sums(work, x);
    }
    if (!measure(work, x, got, fmin(work->worst.error, LIMIT - MARGIN))) return true;
    if (has_error_above(work, LIMIT - MARGIN)) return false;
    collect(work, x, NO_ARGUMENT, got);
    return true;
}

void screen_consecutive(workspace *work, const float *x, const float *got, int64_t count) {
    for (int64_t at = 0; at < count; at += BLOCK)
        if (LIMIT == 0 || !passes_shortcut(work, x + at, got + at))
            screen_pairs(work, x + at, NO_ARGUMENT, got + at, BLOCK);
}
