// AVX2 with FMA and F16C.
#include <immintrin.h>

DECLARE_MACHINE_VECTORS(32)
typedef N_i32 N_bool32;
typedef N_i64 N_bool64;

#define ON_FLOATS(type, width, suffix)                                                           \
    V_INLINE N_##type N_fma_##type(N_##type a, N_##type b, N_##type c) {                         \
        return _mm256_fmadd_##suffix(a, b, c);                                                   \
    }                                                                                            \
    V_INLINE N_##type N_sqrt_##type(N_##type a) { return _mm256_sqrt_##suffix(a); }              \
    V_INLINE N_##type N_max_##type(N_##type a, N_##type b) { return _mm256_max_##suffix(a, b); } \
    V_INLINE N_##type N_min_##type(N_##type a, N_##type b) { return _mm256_min_##suffix(a, b); } \
    V_INLINE N_##type N_round_##type(N_##type a) {                                               \
        return _mm256_round_##suffix(a, _MM_FROUND_TO_NEAREST_INT);                              \
    }                                                                                            \
    V_INLINE N_##type N_floor_##type(N_##type a) {                                               \
        return _mm256_round_##suffix(a, _MM_FROUND_TO_NEG_INF);                                  \
    }                                                                                            \
    V_INLINE N_##type N_ceil_##type(N_##type a) {                                                \
        return _mm256_round_##suffix(a, _MM_FROUND_TO_POS_INF);                                  \
    }                                                                                            \
    V_INLINE N_##type N_trunc_##type(N_##type a) {                                               \
        return _mm256_round_##suffix(a, _MM_FROUND_TO_ZERO);                                     \
    }                                                                                            \
    V_INLINE N_bool##width N_unordered_##type(N_##type a, N_##type b) {                          \
        return (N_bool##width)_mm256_cmp_##suffix(a, b, _CMP_UNORD_Q);                           \
    }                                                                                            \
    V_INLINE N_##type N_one_nan_##type(N_##type a) {                                             \
        return _mm256_blendv_##suffix(a, _mm256_set1_##suffix(the_nan),                          \
                                      (N_##type)N_unordered_##type(a, a));                       \
    }                                                                                            \
    V_INLINE bool N_any_bool##width(const N_bool##width a[V_PARTS]) {                            \
        return _mm256_movemask_##suffix((N_##type)(a[0] | a[1] | a[2] | a[3])) != 0;             \
    }

ON_FLOATS(f32, 32, ps)
ON_FLOATS(f64, 64, pd)

V_INLINE void N_stream(void *to, N_i32 a) { _mm256_stream_si256(to, (__m256i)a); }
V_INLINE void N_end_streaming(void) { _mm_sfence(); }

V_INLINE N_i32 N_select(N_i32 c, N_i32 a, N_i32 b) {
    return (N_i32)_mm256_blendv_ps((__m256)b, (__m256)a, (__m256)c);
}

V_INLINE void N_store_bool32(uint8_t *to, const N_bool32 parts[V_PARTS], bool streams) {
    const __m256i low = _mm256_packs_epi32((__m256i)parts[0], (__m256i)parts[1]);
    const __m256i high = _mm256_packs_epi32((__m256i)parts[2], (__m256i)parts[3]);
    // Packing works within each half of a vector.
    const __m256i order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
    const __m256i bytes =
        _mm256_abs_epi8(_mm256_permutevar8x32_epi32(_mm256_packs_epi16(low, high), order));
    streams ? _mm256_stream_si256((void *)to, bytes) : _mm256_storeu_si256((void *)to, bytes);
}

V_INLINE void N_store_bool64(uint8_t *to, const N_bool64 parts[V_PARTS], bool streams) {
    (void)streams;
    _Pragma("GCC unroll 4") for (int part = 0; part < V_PARTS; part++) {
        // The product has bit i in byte i.
        const uint32_t bytes =
            (uint32_t)_mm256_movemask_pd((__m256d)parts[part]) * 0x204081 & 0x01010101;
        memcpy(to + 4 * part, &bytes, sizeof bytes);
    }
}

V_INLINE N_i32 N_from_bytes_i32(const void *from) {
    return (N_i32)_mm256_cvtepu8_epi32(_mm_loadl_epi64(from));
}
V_INLINE N_u32 N_from_shorts(const void *from) {
    return (N_u32)_mm256_cvtepu16_epi32(_mm_loadu_si128(from));
}
V_INLINE N_f32 N_from_halves(const void *from) { return _mm256_cvtph_ps(_mm_loadu_si128(from)); }

V_INLINE N_i64 N_from_bytes_i64(const void *from) {
    int32_t bytes;
    memcpy(&bytes, from, sizeof bytes);
    return (N_i64)_mm256_cvtepu8_epi64(_mm_cvtsi32_si128(bytes));
}

V_INLINE void N_widen_singles(double *to, const float *from) {
    _mm256_storeu_pd(to, _mm256_cvtps_pd(_mm_loadu_ps(from)));
}

V_INLINE N_i32 N_to_halves(N_f32 a, N_f32 b) {
    return (N_i32)_mm256_set_m128i(_mm256_cvtps_ph(b, _MM_FROUND_TO_NEAREST_INT),
                                   _mm256_cvtps_ph(a, _MM_FROUND_TO_NEAREST_INT));
}

V_INLINE N_i32 N_high_shorts(N_u32 a, N_u32 b) {
    const __m256i packed = _mm256_packus_epi32((__m256i)(a >> 16), (__m256i)(b >> 16));
    return (N_i32)_mm256_permute4x64_epi64(packed, _MM_SHUFFLE(3, 1, 2, 0));
}

V_INLINE N_i32 N_one_of_eight(const void *table, N_i32 index) {
    return (N_i32)_mm256_permutevar8x32_epi32(_mm256_loadu_si256(table), (__m256i)index);
}
