/* Integer arithmetic that the stages share.
 *
 * A position counts samples at RATE_HZ, and the rings hold the last RING of them. Before the first sample and the
 * first beat, everything is zero. `/` rounds towards zero. Names in capitals are defined in ecgedge_model.h. */

typedef ecgedge_value value;

#define AT(position) ((uint32_t)(position) % RING)
#define IN_SECOND(position) ((int32_t)((uint32_t)(position) % RATE_HZ))
#define COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define NEVER (-((int64_t)1 << 48))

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

/* For a quotient under 2^14, rounded half to even. It is long division: `/` would bring in a library routine. */
static uint16_t rounded_ratio(uint64_t above, uint64_t below) {
    uint32_t quotient = 0;
    uint64_t part = below << 13;
    for (; part >= below; part /= 2) {
        quotient *= 2;
        if (above >= part) above -= part, quotient++;
    }
    return (uint16_t)(quotient + (2 * above + quotient % 2 > below));
}

static void clear(void *memory, size_t size) {
    unsigned char *byte = (unsigned char *)memory;
    while (size--) *byte++ = 0;
}

static inline value feature(int32_t wide) { return (value)clamp(wide, -127, 127); }

static void put_features(const int32_t *wide, int count, value *features) {
    for (int i = 0; i < count; i++) features[i] = feature(wide[i]);
}

static inline int64_t microseconds(int64_t subsamples) {
    return subsamples * SUBSAMPLE_US_NUMERATOR / SUBSAMPLE_US_DENOMINATOR;
}

/* Intervals are compared as logarithms, 64 steps an octave, so that a ratio is a difference. An unknown one is 0. */
static int32_t log_of(int32_t subsamples) {
    int32_t units = clamp(subsamples / LOG_UNIT, 1, 2 * COUNT(LOG_OCTAVE) - 1), log = LOG_OCTAVE_START;
    while (units < COUNT(LOG_OCTAVE)) units *= 2, log -= 64;
    return log + LOG_OCTAVE[units - COUNT(LOG_OCTAVE)];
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
