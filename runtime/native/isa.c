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

typedef struct {
    unsigned eax, ebx, ecx, edx;
} leaf;

// Not __builtin_cpu_supports, which in a DLL from Clang finds nothing.
static leaf cpu_leaf(unsigned number) {
    leaf found = {0};
    __get_cpuid_count(number, 0, &found.eax, &found.ebx, &found.ecx, &found.edx);
    return found;
}

static bool has_all(unsigned flags, unsigned wanted) { return (flags & wanted) == wanted; }

// Whether the operating system keeps these registers when it switches threads.
static bool saves(unsigned registers) {
    unsigned low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return has_all(low, registers);
}

enum { YMM_REGISTERS = 0x06, ZMM_REGISTERS = 0xE0, VP2INTERSECT = 1 << 8 };

static bool has_avx2(void) {
    return has_all(cpu_leaf(1).ecx, bit_OSXSAVE | bit_FMA | bit_F16C) && saves(YMM_REGISTERS) &&
           has_all(cpu_leaf(7).ebx, bit_AVX2);
}

static bool has_avx512(void) {
    return has_avx2() && saves(ZMM_REGISTERS) &&
           has_all(cpu_leaf(7).ebx, bit_AVX512F | bit_AVX512DQ | bit_AVX512BW | bit_AVX512VL);
}

// Asked once, since in a virtual machine cpuid takes microseconds.
static bool is_amd_with_avx512, has_vp2intersect;

__attribute__((constructor)) static void identify_cpu(void) {
    is_amd_with_avx512 = cpu_leaf(0).ebx == signature_AMD_ebx && has_avx512();
    has_vp2intersect = has_avx512() && has_all(cpu_leaf(7).edx, VP2INTERSECT);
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
    return is_amd_with_avx512;
#else
    return false;
#endif
}

// Measured: that costs Zen 4 a third, and gains Zen 5 a tenth. Only Zen 5 has this instruction.
bool gains_from_prefetching_all(void) {
#if defined(__x86_64__)
    return has_vp2intersect;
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
