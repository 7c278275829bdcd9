// AVX2 with FMA and F16C.
#include <immintrin.h>

DECLARE_MACHINE_VECTORS(32)

V_INLINE N_f32 N_fma(N_f32 a, N_f32 b, N_f32 c) { return _mm256_fmadd_ps(a, b, c); }
V_INLINE N_f32 N_sqrt(N_f32 a) { return _mm256_sqrt_ps(a); }
V_INLINE N_f32 N_max(N_f32 a, N_f32 b) { return _mm256_max_ps(a, b); }
V_INLINE N_f32 N_min(N_f32 a, N_f32 b) { return _mm256_min_ps(a, b); }
V_INLINE N_f32 N_round(N_f32 a) { return _mm256_round_ps(a, _MM_FROUND_TO_NEAREST_INT); }
V_INLINE N_f32 N_floor(N_f32 a) { return _mm256_round_ps(a, _MM_FROUND_TO_NEG_INF); }
V_INLINE N_f32 N_ceil(N_f32 a) { return _mm256_round_ps(a, _MM_FROUND_TO_POS_INF); }
V_INLINE N_f32 N_trunc(N_f32 a) { return _mm256_round_ps(a, _MM_FROUND_TO_ZERO); }
V_INLINE N_mask N_unordered(N_f32 a, N_f32 b) { return (N_mask)_mm256_cmp_ps(a, b, _CMP_UNORD_Q); }
V_INLINE bool N_any(N_mask a) { return _mm256_movemask_ps((__m256)a) != 0; }
V_INLINE void N_stream(float *to, N_f32 a) { _mm256_stream_ps(to, a); }
V_INLINE void N_end_streaming(void) { _mm_sfence(); }

V_INLINE N_i32 N_select(N_mask c, N_i32 a, N_i32 b) {
    return (N_i32)_mm256_blendv_ps((__m256)b, (__m256)a, (__m256)c);
}

V_INLINE N_f32 N_one_nan(N_f32 a) {
    return _mm256_blendv_ps(a, _mm256_set1_ps(NAN), _mm256_cmp_ps(a, a, _CMP_UNORD_Q));
}

V_INLINE void N_store_truths(uint8_t *to, const N_mask parts[V_PARTS], bool streams) {
    const __m256i low = _mm256_packs_epi32((__m256i)parts[0], (__m256i)parts[1]);
    const __m256i high = _mm256_packs_epi32((__m256i)parts[2], (__m256i)parts[3]);
    // Packing works within each half of a vector.
    const __m256i order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
    const __m256i bytes =
        _mm256_abs_epi8(_mm256_permutevar8x32_epi32(_mm256_packs_epi16(low, high), order));
    streams ? _mm256_stream_si256((void *)to, bytes) : _mm256_storeu_si256((void *)to, bytes);
}

V_INLINE void N_widen_singles(double *to, const float *from) {
    _mm256_storeu_pd(to, _mm256_cvtps_pd(_mm_loadu_ps(from)));
}

V_INLINE void N_widen_halves(float *to, const uint16_t *from) {
    _mm256_storeu_ps(to, _mm256_cvtph_ps(_mm_loadu_si128((const void *)from)));
}

V_INLINE void N_narrow_to_halves(uint16_t *to, const float *from) {
    _mm_storeu_si128((void *)to, _mm256_cvtps_ph(_mm256_loadu_ps(from), _MM_FROUND_TO_NEAREST_INT));
}
