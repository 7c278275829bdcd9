// AArch64 NEON.
#include <arm_neon.h>

DECLARE_MACHINE_VECTORS(16)
typedef N_i32 N_bool32;
typedef N_i64 N_bool64;

#define ON_FLOATS(type, width)                                                            \
    V_INLINE N_##type N_fma_##type(N_##type a, N_##type b, N_##type c) {                  \
        return vfmaq_##type(c, a, b);                                                     \
    }                                                                                     \
    V_INLINE N_##type N_sqrt_##type(N_##type a) { return vsqrtq_##type(a); }              \
    V_INLINE N_##type N_max_##type(N_##type a, N_##type b) { return vmaxq_##type(a, b); } \
    V_INLINE N_##type N_min_##type(N_##type a, N_##type b) { return vminq_##type(a, b); } \
    V_INLINE N_##type N_round_##type(N_##type a) { return vrndnq_##type(a); }             \
    V_INLINE N_##type N_floor_##type(N_##type a) { return vrndmq_##type(a); }             \
    V_INLINE N_##type N_ceil_##type(N_##type a) { return vrndpq_##type(a); }              \
    V_INLINE N_##type N_trunc_##type(N_##type a) { return vrndq_##type(a); }              \
    V_INLINE N_bool##width N_unordered_##type(N_##type a, N_##type b) {                   \
        return (a != a) | (b != b);                                                       \
    }                                                                                     \
    V_INLINE N_##type N_one_nan_##type(N_##type a) {                                      \
        return vbslq_##type(vceqq_##type(a, a), a, vdupq_n_##type(the_nan));              \
    }                                                                                     \
    V_INLINE bool N_any_bool##width(const N_bool##width a[V_PARTS]) {                     \
        return vmaxvq_u32((uint32x4_t)(a[0] | a[1] | a[2] | a[3])) != 0;                  \
    }

ON_FLOATS(f32, 32)
ON_FLOATS(f64, 64)

// These cores notice a run of whole-line stores by themselves.
V_INLINE void N_stream(void *to, N_i32 a) { vst1q_s32(to, a); }
V_INLINE void N_end_streaming(void) {}
V_INLINE N_i32 N_select(N_i32 c, N_i32 a, N_i32 b) { return vbslq_s32((uint32x4_t)c, a, b); }

V_INLINE void N_store_bool32(uint8_t *to, const N_bool32 parts[V_PARTS], bool streams) {
    (void)streams;
    const int16x8_t low = vcombine_s16(vmovn_s32(parts[0]), vmovn_s32(parts[1]));
    const int16x8_t high = vcombine_s16(vmovn_s32(parts[2]), vmovn_s32(parts[3]));
    vst1q_s8((int8_t *)to, vnegq_s8(vcombine_s8(vmovn_s16(low), vmovn_s16(high))));
}

V_INLINE void N_store_bool64(uint8_t *to, const N_bool64 parts[V_PARTS], bool streams) {
    (void)streams;
    const int32x4_t low = vuzp1q_s32((int32x4_t)parts[0], (int32x4_t)parts[1]);
    const int32x4_t high = vuzp1q_s32((int32x4_t)parts[2], (int32x4_t)parts[3]);
    vst1_s8((int8_t *)to, vneg_s8(vmovn_s16(vcombine_s16(vmovn_s32(low), vmovn_s32(high)))));
}

V_INLINE N_i32 N_from_bytes_i32(const uint8_t *from) {
    return (N_i32){from[0], from[1], from[2], from[3]};
}
V_INLINE N_i64 N_from_bytes_i64(const uint8_t *from) { return (N_i64){from[0], from[1]}; }
V_INLINE N_u32 N_from_shorts(const uint16_t *from) { return vmovl_u16(vld1_u16(from)); }
V_INLINE N_f32 N_from_halves(const uint16_t *from) {
    return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(from)));
}

V_INLINE void N_widen_singles(double *to, const float *from) {
    vst1q_f64(to, vcvt_f64_f32(vld1_f32(from)));
}

V_INLINE N_i32 N_to_halves(N_f32 a, N_f32 b) {
    return vreinterpretq_s32_f16(vcombine_f16(vcvt_f16_f32(a), vcvt_f16_f32(b)));
}

V_INLINE N_i32 N_high_shorts(N_u32 a, N_u32 b) {
    return (N_i32)vuzp2q_u16((uint16x8_t)a, (uint16x8_t)b);
}

V_INLINE N_i32 N_one_of_eight(const uint8_t *table, N_i32 index) {
    const uint8x16x2_t bytes = {{vld1q_u8(table), vld1q_u8(table + 16)}};
    return (N_i32)vqtbl2q_u8(bytes, (uint8x16_t)((index & 7) * 0x04040404 + 0x03020100));
}
