// AArch64 NEON.
#include <arm_neon.h>

DECLARE_MACHINE_VECTORS(16)

V_INLINE N_f32 N_fma(N_f32 a, N_f32 b, N_f32 c) { return vfmaq_f32(c, a, b); }
V_INLINE N_f32 N_sqrt(N_f32 a) { return vsqrtq_f32(a); }
V_INLINE N_f32 N_max(N_f32 a, N_f32 b) { return vmaxq_f32(a, b); }
V_INLINE N_f32 N_min(N_f32 a, N_f32 b) { return vminq_f32(a, b); }
V_INLINE N_f32 N_round(N_f32 a) { return vrndnq_f32(a); }
V_INLINE N_f32 N_floor(N_f32 a) { return vrndmq_f32(a); }
V_INLINE N_f32 N_ceil(N_f32 a) { return vrndpq_f32(a); }
V_INLINE N_f32 N_trunc(N_f32 a) { return vrndq_f32(a); }
V_INLINE N_mask N_unordered(N_f32 a, N_f32 b) { return (a != a) | (b != b); }
V_INLINE bool N_any(N_mask a) { return vmaxvq_u32((uint32x4_t)a) != 0; }
// These cores notice a run of whole-line stores by themselves.
V_INLINE void N_stream(float *to, N_f32 a) { vst1q_f32(to, a); }
V_INLINE void N_end_streaming(void) {}
V_INLINE N_i32 N_select(N_mask c, N_i32 a, N_i32 b) { return vbslq_s32((uint32x4_t)c, a, b); }

V_INLINE N_f32 N_one_nan(N_f32 a) { return vbslq_f32(vceqq_f32(a, a), a, vdupq_n_f32(NAN)); }

V_INLINE void N_store_truths(uint8_t *to, const N_mask parts[V_PARTS], bool streams) {
    (void)streams;
    const int16x8_t low = vcombine_s16(vmovn_s32(parts[0]), vmovn_s32(parts[1]));
    const int16x8_t high = vcombine_s16(vmovn_s32(parts[2]), vmovn_s32(parts[3]));
    vst1q_s8((int8_t *)to, vnegq_s8(vcombine_s8(vmovn_s16(low), vmovn_s16(high))));
}

V_INLINE void N_widen_singles(double *to, const float *from) {
    vst1q_f64(to, vcvt_f64_f32(vld1_f32(from)));
}

V_INLINE void N_widen_halves(float *to, const uint16_t *from) {
    vst1q_f32(to, vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(from))));
}

V_INLINE void N_narrow_to_halves(uint16_t *to, const float *from) {
    vst1_u16(to, vreinterpret_u16_f16(vcvt_f16_f32(vld1q_f32(from))));
}
