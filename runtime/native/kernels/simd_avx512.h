// AVX-512 F, DQ, BW and VL.
#include <immintrin.h>

DECLARE_MACHINE_VECTORS(64)

V_INLINE N_f32 N_fma(N_f32 a, N_f32 b, N_f32 c) { return _mm512_fmadd_ps(a, b, c); }
V_INLINE N_f32 N_sqrt(N_f32 a) { return _mm512_sqrt_ps(a); }
V_INLINE N_f32 N_max(N_f32 a, N_f32 b) { return _mm512_max_ps(a, b); }
V_INLINE N_f32 N_min(N_f32 a, N_f32 b) { return _mm512_min_ps(a, b); }
V_INLINE N_f32 N_round(N_f32 a) { return _mm512_roundscale_ps(a, _MM_FROUND_TO_NEAREST_INT); }
V_INLINE N_f32 N_floor(N_f32 a) { return _mm512_roundscale_ps(a, _MM_FROUND_TO_NEG_INF); }
V_INLINE N_f32 N_ceil(N_f32 a) { return _mm512_roundscale_ps(a, _MM_FROUND_TO_POS_INF); }
V_INLINE N_f32 N_trunc(N_f32 a) { return _mm512_roundscale_ps(a, _MM_FROUND_TO_ZERO); }
V_INLINE N_mask N_unordered(N_f32 a, N_f32 b) { return (a != a) | (b != b); }
V_INLINE bool N_any(N_mask a) { return _mm512_movepi32_mask((__m512i)a) != 0; }
V_INLINE void N_stream(float *to, N_f32 a) { _mm512_stream_ps(to, a); }
V_INLINE void N_end_streaming(void) { _mm_sfence(); }
V_INLINE N_i32 N_select(N_mask c, N_i32 a, N_i32 b) { return (a & c) | (b & ~c); }

V_INLINE N_f32 N_one_nan(N_f32 a) {
    return _mm512_mask_mov_ps(a, _mm512_cmp_ps_mask(a, a, _CMP_UNORD_Q), _mm512_set1_ps(NAN));
}

V_INLINE void N_store_truths(uint8_t *to, const N_mask parts[V_PARTS], bool streams) {
    const __m512i low = _mm512_packs_epi32((__m512i)parts[0], (__m512i)parts[1]);
    const __m512i high = _mm512_packs_epi32((__m512i)parts[2], (__m512i)parts[3]);
    // Packing works within each quarter of a vector.
    const __m512i order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    const __m512i bytes =
        _mm512_abs_epi8(_mm512_permutexvar_epi32(order, _mm512_packs_epi16(low, high)));
    streams ? _mm512_stream_si512((void *)to, bytes) : _mm512_storeu_si512(to, bytes);
}

V_INLINE void N_widen_singles(double *to, const float *from) {
    _mm512_storeu_pd(to, _mm512_cvtps_pd(_mm256_loadu_ps(from)));
}

V_INLINE void N_widen_halves(float *to, const uint16_t *from) {
    _mm512_storeu_ps(to, _mm512_cvtph_ps(_mm256_loadu_si256((const void *)from)));
}

V_INLINE void N_narrow_to_halves(uint16_t *to, const float *from) {
    _mm256_storeu_si256((void *)to,
                        _mm512_cvtps_ph(_mm512_loadu_ps(from), _MM_FROUND_TO_NEAREST_INT));
}
