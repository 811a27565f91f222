#ifdef ECGEDGE_HELIUM
/* For Helium's sixteen multiplications an instruction. Weights are [channel][depth], and end in zeros to read over. */
#include <arm_mve.h>

static void convolve(const operation *l, const value *in, value *out) {
    const uint32_t depth = l->depth, width = l->width;
    const uint32x4_t offsets = vmulq_n_u32(vidupq_n_u32(0, 1), sizeof(channel));
    for (uint32_t c = 0; c < width; c += 4) {
        const int8_t *weights = (const int8_t *)l->weights + c * depth;
        const channel *channels = l->channels + c;
        const mve_pred16_t present = vctp32q(width - c);
        const int32x4_t bias = vldrwq_gather_offset_z_s32(&channels->bias, offsets, present);
        const int32x4_t multiplier = vldrwq_gather_offset_z_s32(&channels->multiplier, offsets, present);
        const int32x4_t shift = vldrwq_gather_offset_z_s32(&channels->shift, offsets, present);
        for (uint32_t position = 0; position < l->positions; position++) {
            const int8_t *x = in + position * l->step, *w0 = weights, *w1 = w0 + depth, *w2 = w1 + depth,
                         *w3 = w2 + depth;
            value *y = out + position * width + c;
            int32_t sums[4] = {0, 0, 0, 0};
            for (int32_t left = (int32_t)depth; left > 0; left -= 16, x += 16, w0 += 16, w1 += 16, w2 += 16, w3 += 16) {
                const mve_pred16_t lanes = vctp8q((uint32_t)left);
                const int8x16_t inputs = vldrbq_z_s8(x, lanes);
                sums[0] = vmladavaq_p_s8(sums[0], inputs, vldrbq_z_s8(w0, lanes), lanes);
                sums[1] = vmladavaq_p_s8(sums[1], inputs, vldrbq_z_s8(w1, lanes), lanes);
                sums[2] = vmladavaq_p_s8(sums[2], inputs, vldrbq_z_s8(w2, lanes), lanes);
                sums[3] = vmladavaq_p_s8(sums[3], inputs, vldrbq_z_s8(w3, lanes), lanes);
            }
            if (l->rectified) {
                const int32x4_t scaled = vrshlq_s32(vqrdmulhq_s32(vaddq_s32(vld1q_s32(sums), bias), multiplier), shift);
                const int32x4_t clamped = vminq_s32(vmaxq_s32(scaled, vdupq_n_s32(0)), vdupq_n_s32(255));
                vstrbq_p_s32(y, vsubq_n_s32(clamped, 128), present);
            } else {
                for (uint32_t i = 0; i < 4 && c + i < width; i++)
                    y[i] = requantize(sums[i], channels + i, l->zero_point);
            }
        }
    }
}
#endif
