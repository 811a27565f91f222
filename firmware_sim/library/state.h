/* The rest is private. It is here so that the compiler knows the size of a state. */

#if defined(__ARM_FEATURE_MVE) && !defined(__ARM_BIG_ENDIAN) && !defined(ECGEDGE_PORTABLE)
#define ECGEDGE_HELIUM
#elif defined(__ARM_FEATURE_SIMD32) && defined(__GNUC__) && !defined(__ARM_BIG_ENDIAN) && !defined(ECGEDGE_PORTABLE)
#define ECGEDGE_DSP
#endif

/* An int8 activation. The DSP instructions multiply 16-bit lanes, so there it is stored widened. */
#ifdef ECGEDGE_DSP
typedef int16_t ecgedge_value;
#else
typedef int8_t ecgedge_value;
#endif

typedef struct {
    int32_t in[2], out[2], residue;
} ecgedge_filter;

typedef struct {
    ecgedge_filter lowpass[ECGEDGE_LOWPASS_SECTIONS], ecg_highpass, qrs_highpass;
    int64_t offset, phase;
    int32_t held, filtered, picked;
    uint8_t joined, has_picked;
} ecgedge_conditioner;

typedef struct {
    int64_t region_start;
    int32_t slopes[ECGEDGE_AVERAGE], slope, average;
    int16_t first_scores[ECGEDGE_SCORES], final_scores[ECGEDGE_SCORES];
    uint8_t index, in_region;
} ecgedge_detector;

typedef struct {
    int64_t position;
    int8_t shape[2 * ECGEDGE_QRS_HALF + 1];
    uint8_t weight;
} ecgedge_anchor;

typedef struct {
    int64_t position;
    int32_t interval;
    int16_t peak; /* from the position, in subsamples */
    int16_t score;
    int8_t polarity;
} ecgedge_found;

typedef struct {
    int64_t last_peak, watched;
    int32_t last_size, loudest_qrs, loudest_ecg;
    int8_t votes[ECGEDGE_POLARITY_BEATS];
    uint8_t broken, count;
    ecgedge_found waiting[ECGEDGE_WAITING];
} ecgedge_segmenter;

typedef struct {
    int16_t log, mismatch, p_mismatch;
    uint8_t change, least_change, paired, steady;
} ecgedge_past;

typedef struct {
    ecgedge_past past[ECGEDGE_LONG_BEATS];
    int16_t group_sums[ECGEDGE_GROUPS][ECGEDGE_BEAT_LENGTH + 1];
    int8_t waveforms[ECGEDGE_GROUP][ECGEDGE_BEAT_LENGTH + 1]; /* each ends with its weight */
    uint8_t slot, group, seen, since_ectopic, since_unsure;
} ecgedge_describer;

typedef struct {
    int32_t mean_beat[ECGEDGE_MEAN_BEAT_POINTS], interval_sum;
    uint16_t column_sums[ECGEDGE_COLUMNS], statistic_sums[ECGEDGE_STATISTICS], seconds, beats, normals, intervals;
    uint8_t column_maxima[ECGEDGE_COLUMNS], statistic_maxima[ECGEDGE_STATISTICS];
} ecgedge_pool;

typedef struct {
    ecgedge_pool hops[ECGEDGE_HOPS], whole;
    int64_t seconds, followed, rate_sum_dbpm;
    uint32_t readable, normal;
    int32_t live, af_half_s, break_half_s;
    uint8_t hop, hop_seconds, usable, has_af, last_rhythm;
    int8_t carried[ECGEDGE_CARRIED];
} ecgedge_windows;

struct ecgedge_state {
    ecgedge_handlers handlers;
    int64_t origin, count, end, gap_start, last_gap;
    ecgedge_conditioner conditioner;
    int16_t ecg[ECGEDGE_RING], qrs[ECGEDGE_RING], peaks[ECGEDGE_LEVEL_SECONDS], levels[ECGEDGE_LEVELS], peak;
    uint8_t flags[ECGEDGE_RING], dead, in_gap;
    ecgedge_detector detector;
    ecgedge_anchor anchors[ECGEDGE_ANCHORS];
    ecgedge_segmenter segmenter;
    ecgedge_describer describer;
    ecgedge_windows windows;
    union {
        ecgedge_value values[2][ECGEDGE_TENSOR];
        uint32_t alignment;
    } scratch;
};
