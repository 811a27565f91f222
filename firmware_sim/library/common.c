/* Arithmetic that the stages share. A position counts internal samples; the rings hold the last ECGEDGE_RING. */

typedef ecgedge_value value;

#ifdef ECGEDGE_PROFILE
#define BEGIN(stage) ecgedge_stage_begins(stage)
#else
#define BEGIN(stage) ((void)0)
#endif

/* For functions with large locals, so that the compiler does not add them all to one stack frame. */
#ifdef __GNUC__
#define APART __attribute__((noinline))
#define ALWAYS_INLINE inline __attribute__((always_inline))
#else
#define APART
#define ALWAYS_INLINE inline
#endif

#define AT(position) ((uint32_t)(position) % ECGEDGE_RING)
#define IN_SECOND(position) ((int32_t)((uint32_t)(position) % RATE_HZ))
#define LEVEL_OF(position) ((uint32_t)(position) / RATE_HZ % ECGEDGE_LEVELS)
#define COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define NEVER (-((int64_t)1 << 48))

enum { CONSTANT = 1, MISSING = 2, STILL = CONSTANT | MISSING, IN_GAP = 4, CANDIDATE = 8 };

static inline int32_t lesser(int32_t a, int32_t b) { return a < b ? a : b; }
static inline int32_t greater(int32_t a, int32_t b) { return a > b ? a : b; }
static inline int32_t clamp(int32_t x, int32_t low, int32_t high) { return lesser(greater(x, low), high); }
static inline int32_t absolute(int32_t x) { return x < 0 ? -x : x; }
static inline int32_t floor_divide(int32_t a, int32_t b) { return a / b - (a % b < 0); }
static inline int32_t mean_or(int32_t total, int32_t count, int32_t otherwise) {
    return count ? total / count : otherwise;
}

static inline int32_t saturate(int64_t x, int32_t limit) {
    return x > limit ? limit : x < -limit ? -limit : (int32_t)x;
}

static void clear(void *memory, size_t size) {
    unsigned char *byte = (unsigned char *)memory;
    while (size--) *byte++ = 0;
}

static void to_features(const int32_t *wide, int count, int8_t *features) {
    for (int i = 0; i < count; i++) features[i] = (int8_t)clamp(wide[i], -127, 127);
}

static inline int64_t microseconds(int64_t subsamples) {
    return subsamples * SUBSAMPLE_US_NUMERATOR / SUBSAMPLE_US_DENOMINATOR;
}

static inline int32_t log_of(int32_t subsamples) {
    return LOG_TABLE[clamp(subsamples / LOG_UNIT, 0, COUNT(LOG_TABLE) - 1)];
}

static inline int32_t level_at(const ecgedge_state *s, int64_t position) {
    return greater(s->levels[LEVEL_OF(position)], LEVEL_FLOOR_UV);
}

/* `length` samples of a band from `first`, less `baseline`, over `level`. A negative level inverts them. */
static void compand(const int16_t *band, int64_t first, int length, int32_t baseline, int32_t level, value *out) {
    const int32_t gain = STEPS_PER_LEVEL * GAIN_ONE / level,
                  limit = 2 * COMPAND_LIMIT / STEPS_PER_LEVEL * absolute(level);
    for (int i = 0; i < length; i++) {
        const int32_t product = clamp(band[AT(first + i)] - baseline, -limit, limit) * gain;
        const int32_t size = COMPAND_TABLE[lesser((int32_t)((uint32_t)absolute(product) / GAIN_ONE), COMPAND_LIMIT)];
        out[i] = (value)(product < 0 ? -size : size);
    }
}

static int32_t mean_of(const int16_t *band, int64_t first, int length) {
    int32_t total = 0;
    for (int i = 0; i < length; i++) total += band[AT(first + i)];
    return total / length;
}

static int32_t loudest(const int16_t *band, int64_t first, int length) {
    int32_t size = 0;
    for (int i = 0; i < length; i++) size = greater(size, absolute(band[AT(first + i)]));
    return size;
}

static int touches_gap(const ecgedge_state *s, int64_t first, int length) {
    int flags = 0;
    for (int i = 0; i < length; i++) flags |= s->flags[AT(first + i)];
    return (flags & IN_GAP) != 0;
}

/* Fill in the softmax of some logits, and return the index of the first largest. */
static int softmax(const value *logits, int count, uint16_t *probabilities) {
    int best = 0;
    uint32_t total = 0;
    for (int i = 1; i < count; i++) best = logits[i] > logits[best] ? i : best;
    for (int i = 0; i < count; i++) total += EXP_TABLE[logits[best] - logits[i]];
    for (int i = 0; i < count; i++) {
        probabilities[i] =
            (uint16_t)((EXP_TABLE[logits[best] - logits[i]] * (uint32_t)ECGEDGE_CERTAIN + total / 2) / total);
    }
    return best;
}
