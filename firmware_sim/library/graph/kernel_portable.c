#if !defined(ECGEDGE_DSP) && !defined(ECGEDGE_HELIUM)
/* For any processor. Weights are [channel][depth]. */
static void convolve(const operation *l, const value *in, value *out) {
    for (uint32_t position = 0; position < l->positions; position++, in += l->step) {
        const int8_t *weights = (const int8_t *)l->weights;
        for (uint32_t c = 0; c < l->width; c++, weights += l->depth) {
            int32_t sum = 0;
            for (uint32_t i = 0; i < l->depth; i++) sum += weights[i] * in[i];
            *out++ = requantize(sum, &l->channels[c], l->zero_point);
        }
    }
}
#endif
