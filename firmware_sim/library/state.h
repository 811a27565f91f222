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
    int32_t entering, slope, leaving, average; /* sums of slopes at the ends and the middle of the average */
    uint8_t first_scores[ECGEDGE_SCORES], final_scores[ECGEDGE_SCORES]; /* none below zero can win */
} ecgedge_detector;

typedef struct {
    int8_t shape[ECGEDGE_QRS_LENGTH];
    uint8_t weight;
    uint16_t interval; /* since the one before */
} ecgedge_anchor;

typedef struct {
    int64_t last;
    ecgedge_anchor beats[ECGEDGE_ANCHORS];
} ecgedge_anchors;

typedef struct {
    int64_t position;
    uint16_t interval; /* in subsamples; 0 if unknown */
    int16_t peak;      /* from the position, in subsamples */
    int16_t score;
    int8_t polarity;
    uint8_t state;
} ecgedge_found;

typedef struct {
    int64_t last_peak, watched;
    int32_t last_size, loudest_qrs, loudest_ecg;
    int8_t votes[ECGEDGE_POLARITY_BEATS];
    uint8_t broken, count;
    ecgedge_found waiting[ECGEDGE_WAITING];
} ecgedge_segmenter;

typedef struct {
    int16_t group_sums[ECGEDGE_GROUPS][ECGEDGE_BEAT_LENGTH + 1];
    int8_t waveforms[ECGEDGE_GROUP][ECGEDGE_BEAT_LENGTH + 1];
    uint8_t slot, group;
} ecgedge_templates;

typedef struct {
    int16_t mismatch, p_mismatch;
    uint8_t change, least_change;
} ecgedge_note;

typedef struct {
    int16_t logs[ECGEDGE_LONG_BEATS + 1]; /* of the last beats' intervals, the nearest first */
    ecgedge_note notes[ECGEDGE_USUAL_BEATS];
    uint8_t seen, after_doubt;
} ecgedge_describer;

typedef struct {
    int16_t tolerance;
    uint8_t length, unlike, stale;
    int8_t shape[ECGEDGE_QRS_STOP - ECGEDGE_QRS_FIRST], normal[ECGEDGE_QRS_STOP - ECGEDGE_QRS_FIRST];
} ecgedge_run;

typedef struct {
    int64_t start_us;
    int32_t count;
    uint8_t misses, reported;
} ecgedge_streak;

typedef struct {
    int64_t since_us, opening_us, noise_start_us, vt_start_us, vt_end_us, run_start_us, troubled_us;
    ecgedge_streak slow, fast;
    int32_t vt_length_us, still_s;
    uint8_t after_beat, p_waves_s, dead, pause_alerted, contact, grave, spoilt, in_noise, amid_noise, v_beats, had_run,
        found;
} ecgedge_watch;

typedef struct {
    uint8_t bytes[ECGEDGE_TOTALS_BYTES + ECGEDGE_COLUMNS];
} ecgedge_second;

typedef struct {
    int32_t large_sums[ECGEDGE_FIELD_MAXIMA - ECGEDGE_FIELD_INTERVAL];
    uint16_t sums[ECGEDGE_FIELD_INTERVAL], column_sums[ECGEDGE_COLUMNS];
    uint8_t maxima[ECGEDGE_MAXIMA], column_maxima[ECGEDGE_COLUMNS];
} ecgedge_earlier;

typedef struct {
    int64_t seconds;
    int32_t live;
    uint8_t slot, usable, since_ectopic, since_unsure;
    ecgedge_earlier earlier;
    ecgedge_second last[ECGEDGE_WINDOW_S];
} ecgedge_windows;

typedef struct {
    int64_t last_peak;
    uint32_t last_position;
    int32_t af_lead_sum;
    uint16_t steps[ECGEDGE_LAG_BEATS], count; /* of the undecided beats, the newest first */
    uint8_t marks[ECGEDGE_LAG_BEATS];
    uint8_t spell, v_surplus;
} ecgedge_sequencer;

typedef struct {
    uint16_t af_length, since_af, since_block;
    uint8_t run_beats, early_beats, has_af, has_block, has_run, may_be_block;
} ecgedge_spells;

typedef struct {
    uint64_t rate_sum_dbpm;
    uint32_t readable, normal;
} ecgedge_overall;

struct ecgedge_state {
    ecgedge_handlers handlers;
    int64_t origin, count, end, gap_start, last_gap;
    ecgedge_conditioner conditioner;
    int16_t peaks[ECGEDGE_LEVEL_SECONDS], plain_levels[2], peak;
    int16_t beating_peaks[ECGEDGE_LEVEL_SECONDS], levels[ECGEDGE_LEVELS];
    uint8_t states[ECGEDGE_LEVELS], dead, in_gap, in_region, suspects;
    ecgedge_detector detector;
    ecgedge_segmenter segmenter;
    int16_t ecg[ECGEDGE_RING], qrs[ECGEDGE_RING];
    uint8_t flags[ECGEDGE_RING];
    ecgedge_anchors anchors;
    ecgedge_describer describer;
    ecgedge_run run;
    ecgedge_watch watch;
    ecgedge_sequencer sequencer;
    ecgedge_overall overall;
    ecgedge_windows windows;
    ecgedge_templates templates;
    ecgedge_spells spells;
    int8_t carried[ECGEDGE_CARRIED];
    union {
        ecgedge_value values[ECGEDGE_SCRATCH];
        uint32_t alignment;
    } scratch;
};
