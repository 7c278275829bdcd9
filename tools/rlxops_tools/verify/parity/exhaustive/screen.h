// What screen.c offers. cffi reads this file too, so it has no directives.
enum { BLOCK = 2048, MOST_SUSPECTS = 64 };

typedef struct {
    float a, b, got;
    double error;
} finding;

// Starts as all zeros, and gathers findings over any number of calls.
typedef struct {
    // The worst within the bound, and the worst beyond it. An error of 0 means that there is none.
    finding worst, worst_suspect;
    // The first of those beyond the bound, and how many there are in all.
    finding suspects[MOST_SUSPECTS];
    int64_t suspect_count;
    double truth[BLOCK], errors[BLOCK];
    // Of each multiple of `step`.
    double step, sines[BLOCK], cosines[BLOCK];
} workspace;

// In both, `count` is a multiple of BLOCK.
void screen_pairs(workspace *work, const float *a, const float *b, const float *got, int64_t count);
// The bit patterns of `x` count up from a multiple of BLOCK.
void screen_consecutive(workspace *work, const float *x, const float *got, int64_t count);
