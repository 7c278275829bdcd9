// Chooses among the builds of kernels/. This file itself must run on any CPU.
#include <stdatomic.h>

#include "kernels.h"

#define DECLARE(isa)                            \
    extern const map_kernels isa##_map;         \
    extern const reduce_kernels isa##_reduce;   \
    extern const convert_kernels isa##_convert; \
    void isa##_copy(const row_copy *copy, int64_t size);
#define ENTRY(isa, is_supported) \
    { #isa, is_supported, &isa##_map, &isa##_reduce, &isa##_convert, isa##_copy }

static bool always(void) { return true; }

#if defined(__x86_64__)
#include <cpuid.h>

DECLARE(avx512)
DECLARE(avx2)

// The built-in also asks whether the operating system saves the wide registers.
static bool has_avx2(void) {
    unsigned eax, ebx, ecx, edx;
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
           __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_F16C);
}

static bool has_avx512(void) {
    return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
           __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") && has_avx2();
}
#elif defined(__aarch64__)
DECLARE(neon)
#endif
DECLARE(portable)

static const instruction_set best_first[] = {
#if defined(__x86_64__)
    ENTRY(avx512, has_avx512),
    ENTRY(avx2, has_avx2),
#elif defined(__aarch64__)
    ENTRY(neon, always),
#endif
    ENTRY(portable, always),
};

static const instruction_set *_Atomic chosen;

static const instruction_set *supported(int index) {
    for (size_t i = 0; i < sizeof best_first / sizeof *best_first; i++)
        if (best_first[i].is_supported() && index-- == 0) return &best_first[i];
    return NULL;
}

const instruction_set *current_isa(void) {
    const instruction_set *none = NULL;
    if (!chosen) atomic_compare_exchange_strong(&chosen, &none, supported(0));
    return chosen;
}

// Measured: Zen 4 reads one line a tenth faster than four, and Zen 3 reads four faster than one.
bool prefers_one_line(void) {
#if defined(__x86_64__)
    return __builtin_cpu_is("amd") && __builtin_cpu_supports("avx512f");
#else
    return false;
#endif
}

// Measured: that costs Zen 4 a third, and gains Zen 5 a tenth. Only Zen 5 has this instruction.
bool gains_from_prefetching_all(void) {
#if defined(__x86_64__)
    return __builtin_cpu_supports("avx512vp2intersect");
#else
    return false;
#endif
}

const char *rlx_isa(void) { return current_isa()->name; }

const char *rlx_available_isa(int index) {
    const instruction_set *isa = index < 0 ? NULL : supported(index);
    return isa ? isa->name : NULL;
}

int rlx_set_isa(const char *name) {
    const instruction_set *isa;
    for (int index = 0; name && (isa = supported(index)); index++) {
        if (strcmp(isa->name, name) == 0) {
            chosen = isa;
            return RLX_OK;
        }
    }
    return RLX_ERROR_ISA;
}
