#ifdef ECGEDGE_DSP
/* For the Cortex-M4's two 16-bit multiplications an instruction.
 *
 * Weights are [channel pair][depth, rounded up to 4], each lane being 256 * second + first. The lane is multiplied
 * as it is, and so is its low byte; the difference of the two sums is 256 times the second channel's. That saves half
 * of the widening, and is exact for SPAN inputs at a time. */
#include <arm_acle.h>

#define SPAN 512

typedef int32_t __attribute__((may_alias)) lanes;
typedef int32_t __attribute__((may_alias, aligned(2))) loose_lanes;

static ALWAYS_INLINE value rectify(int32_t sum, const channel *c) {
    const int32_t product = (int32_t)(((int64_t)(2 * (sum + c->bias)) * c->multiplier + 0x80000000) >> 32);
    return (value)__ssat((((product >> (-c->shift - 1)) + 1) >> 1) - 128, 8);
}

static ALWAYS_INLINE int32_t second_sum(int32_t both, int32_t first) {
    return (int32_t)((uint32_t)both - (uint32_t)first) >> 8;
}

#define MULTIPLY(w, x, first, both) (both = __smlad(w, x, both), first = __smlad(__sxtb16(w), x, first))

/* Four inputs of two channels at two positions. The barrier keeps the compiler from loading more than fits. */
#define STEP                                                                                      \
    do {                                                                                          \
        const int32_t w0 = weights[0], w1 = weights[1];                                           \
        const int32_t x0 = upper[0], x1 = upper[1];                                               \
        MULTIPLY(w0, x0, first0, both0), MULTIPLY(w1, x1, first0, both0);                         \
        const int32_t y0 = lower[0], y1 = lower[1];                                               \
        MULTIPLY(w0, y0, first1, both1), MULTIPLY(w1, y1, first1, both1);                         \
        weights += 2, upper += 2, lower += 2;                                                     \
        __asm__ volatile("" : "+r"(first0), "+r"(both0), "+r"(first1), "+r"(both1) : : "memory"); \
    } while (0)

/* Two channels at each pair of positions. */
static APART void tiles(const operation *l, const lanes *row, uint32_t words, const channel *c, const value *in,
                        value *out) {
    for (uint32_t pairs = l->positions / 2; pairs; pairs--, in += 2 * l->step, out += 2 * l->width) {
        const lanes *weights = row, *upper = (const lanes *)(const void *)in;
        const lanes *lower = (const lanes *)(const void *)(in + l->step), *const end = row + words;
        int32_t first0 = 0, both0 = 0, first1 = 0, both1 = 0;
        if (words & 2) STEP;
        if (words & 4) {
            STEP;
            STEP;
        }
        while (weights != end) {
            STEP;
            STEP;
            STEP;
            STEP;
        }
        out[0] = rectify(first0, c);
        out[l->width] = rectify(first1, c);
        out[1] = rectify(second_sum(both0, first0), c + 1);
        out[l->width + 1] = rectify(second_sum(both1, first1), c + 1);
    }
}

#define HALF_STEP                                                                         \
    do {                                                                                  \
        MULTIPLY(weights[0], x[0], first, both), MULTIPLY(weights[1], x[1], first, both); \
        weights += 2, x += 2;                                                             \
    } while (0)

/* One or two channels at one position, for any layer. */
static APART void column(const operation *l, const lanes *weights, int words, const channel *c, int count,
                         const value *in, value *out) {
    const loose_lanes *x = (const loose_lanes *)(const void *)in;
    int32_t sums[2] = {0, 0};
    for (; words > 0; words -= SPAN / 2) {
        const lanes *const end = weights + lesser(words, SPAN / 2);
        int32_t first = 0, both = 0;
        while ((end - weights) & 6) HALF_STEP;
        while (weights != end) {
            HALF_STEP;
            HALF_STEP;
            HALF_STEP;
            HALF_STEP;
        }
        sums[0] += first;
        sums[1] += second_sum(both, first);
    }
    for (int i = 0; i < count; i++)
        out[i] = l->rectified ? rectify(sums[i], c + i) : requantize(sums[i], c + i, l->zero_point);
}

static void convolve(const operation *l, const value *in, value *out) {
    const int words = (int)(l->depth + 3) / 4 * 2;
    const int tiled = l->rectified && l->positions > 1 && l->depth <= SPAN && l->step % 2 == 0 && l->in % 2 == 0;
    const lanes *weights = (const lanes *)l->weights;
    for (uint32_t c = 0; c < l->width; c += 2, weights += words) {
        const int count = lesser((int32_t)(l->width - c), 2);
        uint32_t position = tiled && count == 2 ? l->positions / 2 * 2 : 0;
        if (position) tiles(l, weights, (uint32_t)words, l->channels + c, in, out + c);
        for (; position < l->positions; position++) {
            column(l, weights, words, l->channels + c, count, in + position * l->step, out + position * l->width + c);
        }
    }
}
#endif
