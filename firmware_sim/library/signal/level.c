/* Amplitude normalisation: the models see the signal relative to its own recent QRS size, its level. */

#define LEVEL_OF(position) ((uint32_t)(position) / RATE_HZ % LEVELS)

/* The level of a second is a rank among the peaks of |qrs| in the last ones. The rank is high enough for 30 bpm,
 * where half the seconds have no beat, and low enough to ignore an artefact of four seconds. Dead flat seconds do
 * not count, nor do huge ones once the signal is small again: beats come back at once after a longer artefact. */
static APART int16_t level_of(const int16_t *peaks) {
    int16_t ranked[LEVEL_SECONDS];
    int count = 0;
    const int32_t limit = greater(ARTEFACT_RATIO * greater(peaks[0], peaks[1]), ARTEFACT_UV);
    for (int i = 0; i < LEVEL_SECONDS; i++) {
        if (!peaks[i] || peaks[i] > limit) continue;
        int at = count++;
        for (; at > 0 && ranked[at - 1] < peaks[i]; at--) ranked[at] = ranked[at - 1];
        ranked[at] = peaks[i];
    }
    return count ? ranked[count * LEVEL_EIGHTHS / 8] : 0;
}

static void age_peaks(int16_t *peaks) {
    for (int i = LEVEL_SECONDS - 1; i > 0; i--) peaks[i] = peaks[i - 1];
}

static void close_level(ecgedge_state *s, int64_t newest) {
    age_peaks(s->peaks);
    s->peaks[0] = s->peak;
    s->peak = 0;
    s->plain_levels[LEVEL_OF(newest) % 2] = level_of(s->peaks);
}

/* Of every second, for the gaps and the sentinel. */
static inline int32_t plain_level_at(const ecgedge_state *s, int64_t position) {
    return greater(s->plain_levels[LEVEL_OF(position) % 2], LEVEL_FLOOR_UV);
}

/* Of the seconds that had a QRS, for the stages after those. */
static inline int32_t level_at(const ecgedge_state *s, int64_t position) {
    return greater(s->levels[LEVEL_OF(position)], LEVEL_FLOOR_UV);
}

/* `length` samples of a band from `first`, less `baseline`, over `level`. A negative level inverts them. The table
 * is linear for P waves and logarithmic for large QRS complexes, so that both fit in int8. */
static void compand(const int16_t *band, int64_t first, int length, int32_t baseline, int32_t level, value *out) {
    const uint32_t gain = (uint32_t)(STEPS_PER_LEVEL * GAIN_ONE / absolute(level));
    for (int i = 0; i < length; i++) {
        const int32_t sample = band[AT(first + i)] - baseline;
        const uint32_t steps = (uint32_t)((uint64_t)(uint32_t)absolute(sample) * gain / GAIN_ONE);
        const int32_t size = COMPAND_TABLE[steps < COMPAND_LIMIT ? steps : COMPAND_LIMIT];
        out[i] = (value)((sample ^ level) < 0 ? -size : size);
    }
}
