// AVX-512 F, DQ, BW and VL.
#include <immintrin.h>

DECLARE_MACHINE_VECTORS(64)
typedef __mmask16 N_bool32;
typedef __mmask8 N_bool64;

#define COMPARE_f32(a, b, float_code, whole_code) _mm512_cmp_ps_mask(a, b, _CMP_##float_code)
#define COMPARE_f64(a, b, float_code, whole_code) _mm512_cmp_pd_mask(a, b, _CMP_##float_code)
#define COMPARE_WHOLE(suffix, a, b, code) \
    _mm512_cmp_##suffix##_mask((__m512i)(a), (__m512i)(b), _MM_CMPINT_##code)
#define COMPARE_i32(a, b, float_code, whole_code) COMPARE_WHOLE(epi32, a, b, whole_code)
#define COMPARE_u32(a, b, float_code, whole_code) COMPARE_WHOLE(epu32, a, b, whole_code)
#define COMPARE_i64(a, b, float_code, whole_code) COMPARE_WHOLE(epi64, a, b, whole_code)
#define COMPARE_u64(a, b, float_code, whole_code) COMPARE_WHOLE(epu64, a, b, whole_code)
#define N_COMPARE(type, sign, float_code, whole_code, a, b) \
    EXPAND_AND_JOIN(COMPARE, type)(a, b, float_code, whole_code)
#define CHOOSE_32(c, a, b) _mm512_mask_blend_ps(c, (__m512)(b), (__m512)(a))
#define CHOOSE_64(c, a, b) _mm512_mask_blend_pd(c, (__m512d)(b), (__m512d)(a))
#define N_CHOOSE(width, c, a, b) EXPAND_AND_JOIN(CHOOSE, width)(c, a, b)

// For each class of number, a digit: 0 takes the NaN that is given, and 1 keeps the number.
enum { ALL_BUT_NANS = 0x11111100 };

#define ON_FLOATS(type, width, suffix)                                                             \
    V_INLINE N_##type N_fma_##type(N_##type a, N_##type b, N_##type c) {                           \
        return _mm512_fmadd_##suffix(a, b, c);                                                     \
    }                                                                                              \
    V_INLINE N_##type N_sqrt_##type(N_##type a) { return _mm512_sqrt_##suffix(a); }                \
    V_INLINE N_##type N_max_##type(N_##type a, N_##type b) { return _mm512_max_##suffix(a, b); }   \
    V_INLINE N_##type N_min_##type(N_##type a, N_##type b) { return _mm512_min_##suffix(a, b); }   \
    V_INLINE N_##type N_round_##type(N_##type a) {                                                 \
        return _mm512_roundscale_##suffix(a, _MM_FROUND_TO_NEAREST_INT);                           \
    }                                                                                              \
    V_INLINE N_##type N_floor_##type(N_##type a) {                                                 \
        return _mm512_roundscale_##suffix(a, _MM_FROUND_TO_NEG_INF);                               \
    }                                                                                              \
    V_INLINE N_##type N_ceil_##type(N_##type a) {                                                  \
        return _mm512_roundscale_##suffix(a, _MM_FROUND_TO_POS_INF);                               \
    }                                                                                              \
    V_INLINE N_##type N_trunc_##type(N_##type a) {                                                 \
        return _mm512_roundscale_##suffix(a, _MM_FROUND_TO_ZERO);                                  \
    }                                                                                              \
    V_INLINE N_i##width N_unordered_##type(N_##type a, N_##type b) { return (a != a) | (b != b); } \
    V_INLINE N_##type N_one_nan_##type(N_##type a) {                                               \
        return _mm512_fixupimm_##suffix(_mm512_set1_##suffix(NAN), a,                              \
                                        _mm512_set1_epi##width(ALL_BUT_NANS), 0);                  \
    }

ON_FLOATS(f32, 32, ps)
ON_FLOATS(f64, 64, pd)

V_INLINE void N_stream(void *to, N_i32 a) { _mm512_stream_si512(to, (__m512i)a); }
V_INLINE void N_end_streaming(void) { _mm_sfence(); }
V_INLINE N_i32 N_select(N_i32 c, N_i32 a, N_i32 b) { return (a & c) | (b & ~c); }

V_INLINE bool N_any_bool32(const N_bool32 a[V_PARTS]) {
    return !_kortestz_mask16_u8(_kor_mask16(a[0], a[1]), _kor_mask16(a[2], a[3]));
}

V_INLINE bool N_any_bool64(const N_bool64 a[V_PARTS]) {
    return !_kortestz_mask8_u8(_kor_mask8(a[0], a[1]), _kor_mask8(a[2], a[3]));
}

V_INLINE void N_store_bool32(uint8_t *to, const N_bool32 a[V_PARTS], bool streams) {
    const __mmask64 all = _mm512_kunpackd(_mm512_kunpackw(a[3], a[2]), _mm512_kunpackw(a[1], a[0]));
    const __m512i bytes = _mm512_maskz_mov_epi8(all, _mm512_set1_epi8(1));
    streams ? _mm512_stream_si512((void *)to, bytes) : _mm512_storeu_si512(to, bytes);
}

V_INLINE void N_store_bool64(uint8_t *to, const N_bool64 a[V_PARTS], bool streams) {
    const __mmask32 all = _mm512_kunpackw(_mm512_kunpackb(a[3], a[2]), _mm512_kunpackb(a[1], a[0]));
    (void)streams;
    _mm256_storeu_si256((void *)to, _mm256_maskz_mov_epi8(all, _mm256_set1_epi8(1)));
}

V_INLINE N_i32 N_from_bytes_i32(const void *from) {
    return (N_i32)_mm512_cvtepu8_epi32(_mm_loadu_si128(from));
}
V_INLINE N_i64 N_from_bytes_i64(const void *from) {
    return (N_i64)_mm512_cvtepu8_epi64(_mm_loadl_epi64(from));
}
V_INLINE N_u32 N_from_shorts(const void *from) {
    return (N_u32)_mm512_cvtepu16_epi32(_mm256_loadu_si256(from));
}
V_INLINE N_f32 N_from_halves(const void *from) { return _mm512_cvtph_ps(_mm256_loadu_si256(from)); }

V_INLINE void N_widen_singles(double *to, const float *from) {
    _mm512_storeu_pd(to, _mm512_cvtps_pd(_mm256_loadu_ps(from)));
}

V_INLINE N_i32 N_to_halves(N_f32 a, N_f32 b) {
    const __m512i low = _mm512_castsi256_si512(_mm512_cvtps_ph(a, _MM_FROUND_TO_NEAREST_INT));
    return (N_i32)_mm512_inserti64x4(low, _mm512_cvtps_ph(b, _MM_FROUND_TO_NEAREST_INT), 1);
}

V_INLINE N_i32 N_high_shorts(N_u32 a, N_u32 b) {
    const N_u32 lanes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const N_u32 odd_places = lanes * 0x40004 + 0x30001;
    return (N_i32)_mm512_permutex2var_epi16((__m512i)a, (__m512i)odd_places, (__m512i)b);
}

V_INLINE N_i32 N_one_of_eight(const void *table, N_i32 index) {
    const __m512i twice = _mm512_broadcast_i32x8(_mm256_loadu_si256(table));
    return (N_i32)_mm512_permutexvar_epi32((__m512i)index, twice);
}
