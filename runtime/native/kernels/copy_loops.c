// Copies rows of elements between any strides, with a loop for each usual pair of them.
#include "build.h"

#define EACH_ROW(c) \
    for (int64_t row = 0; row < (c).rows; row++, (c).to += (c).to_row, (c).from += (c).from_row)

// The last piece of a row overlaps the one before, so that no row has an odd end. Only the largest
// pieces can be more than two.
#define IN_PIECES(bytes, piece, write)                                                 \
    if ((bytes) >= (piece)) {                                                          \
        enum { Piece = (piece) };                                                      \
        const int64_t last = (bytes) - Piece, end = (piece) == 64 ? last : 1;          \
        EACH_ROW(c) {                                                                  \
            for (int64_t at = 0; at < end; at += Piece) write(at)                      \
            write(last)                                                                \
        }                                                                              \
        return;                                                                        \
    }
#define IN_LARGEST_PIECES(bytes, size, write)                                          \
    IN_PIECES(bytes, 64, write) IN_PIECES(bytes, 32, write)                            \
    IN_PIECES(bytes, 16, write) IN_PIECES(bytes, 8, write)                             \
    if ((size) <= 4) IN_PIECES(bytes, 4, write)                                        \
    if ((size) <= 2) IN_PIECES(bytes, 2, write)                                        \
    if ((size) == 1) IN_PIECES(bytes, 1, write)

// The empty asm keeps the compiler from making a call of memcpy out of the loop.
#define COPY_PIECE(offset) { memcpy(c.to + (offset), c.from + (offset), Piece); __asm__(""); }
#define FILL_PIECE(offset)                                                             \
    {                                                                                  \
        enum { step = (int)Piece < (int)WIDEST_BYTES ? (int)Piece : (int)WIDEST_BYTES }; \
        enum { held = step < sizeof(value) ? sizeof(value) : step };                   \
        typedef value piece __attribute__((vector_size(held)));                        \
        const piece filled = (piece){0} + *(const loose *)c.from;                      \
        for (int part = 0; part < Piece; part += step)                                 \
            memcpy(c.to + (offset) + part, &filled, step);                             \
    }

static void copy_adjacent(row_copy c, int64_t bytes) { IN_LARGEST_PIECES(bytes, 1, COPY_PIECE) }

// Four rows of four at a time. It leaves the last few rows, and the last columns overlap.
static void transpose_words(row_copy *c) {
    typedef uint32_t four __attribute__((vector_size(16), aligned(1), may_alias));
    const int64_t length = c->length, step = c->from_step, to_row = c->to_row;
    for (; c->rows >= 4; c->rows -= 4, c->to += 4 * to_row, c->from += sizeof(four)) {
        char *const to = c->to;
        const char *const from = c->from;
        for (int64_t next = 0; next < length; next += 4) {
            const int64_t at = next < length - 4 ? next : length - 4;
#define COLUMN(index) (*(const four *)(from + (at + (index)) * step))
#define ROW(index) (*(four *)(to + (index) * to_row + at * 4))
#define LOW(a, b) ((four){a[0], b[0], a[1], b[1]})
#define HIGH(a, b) ((four){a[2], b[2], a[3], b[3]})
            const four p = COLUMN(0), q = COLUMN(1), r = COLUMN(2), s = COLUMN(3);
            const four even_low = LOW(p, r), odd_low = LOW(q, s);
            const four even_high = HIGH(p, r), odd_high = HIGH(q, s);
            ROW(0) = LOW(even_low, odd_low);
            ROW(1) = HIGH(even_low, odd_low);
            ROW(2) = LOW(even_high, odd_high);
            ROW(3) = HIGH(even_high, odd_high);
        }
    }
}

#define TAKE_EVERY(step)                                                               \
    if (is_packing && c.from_step == (step) * size && c.length >= 16) {                \
        EACH_ROW(c) {                                                                  \
            loose *restrict to = (loose *)c.to;                                        \
            const loose *restrict from = (const loose *)c.from;                        \
            for (int64_t i = 0; i < c.length; i++) to[i] = from[(step) * i];           \
        }                                                                              \
        return;                                                                        \
    }

#define COPY_LOOP(name, type)                                                          \
    static void name(row_copy c) {                                                     \
        typedef type value;                                                            \
        typedef type loose __attribute__((aligned(1), may_alias));                     \
        const int64_t size = sizeof(type), bytes = c.length * size;                    \
        const bool is_packing = c.to_step == size;                                     \
        if (is_packing && !c.from_step) { IN_LARGEST_PIECES(bytes, size, FILL_PIECE) } \
        TAKE_EVERY(2) TAKE_EVERY(3) TAKE_EVERY(4) TAKE_EVERY(-1)                       \
        if (is_packing && size == 4 && c.from_row == size && c.length >= 4) transpose_words(&c); \
        EACH_ROW(c) _Pragma("GCC unroll 4") for (int64_t i = 0; i < c.length; i++)     \
            *(loose *)(c.to + i * c.to_step) = *(const loose *)(c.from + i * c.from_step); \
    }

COPY_LOOP(copy_8, uint8_t)
COPY_LOOP(copy_16, uint16_t)
COPY_LOOP(copy_32, uint32_t)
COPY_LOOP(copy_64, uint64_t)

void FOR_THIS_ISA(copy)(const row_copy *given, int64_t size) {
    row_copy c = *given;
    if (c.to_step == size && c.from_step == size) return copy_adjacent(c, c.length * size);
    switch (size) {
        case 1: return copy_8(c);
        case 2: return copy_16(c);
        case 4: return copy_32(c);
        case 8: return copy_64(c);
    }
    EACH_ROW(c) for (int64_t i = 0; i < c.length; i++)
        memcpy(c.to + i * c.to_step, c.from + i * c.from_step, sizeof(pair));
}
