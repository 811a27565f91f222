/* Beat segmentation: the R peak, the interval before it, and the waveform around it. */

/* Any that keep the watching behind the next beat and inside the rings would do. */
#define WATCH_BEHIND (2 * RATE_HZ)
#define WATCH_EVERY 32

static inline int64_t nearest_sample(int64_t subsamples) { return (subsamples + SUBSAMPLES / 2) >> SUBSAMPLE_BITS; }

static inline int64_t peak_of(const ecgedge_found *beat) { return beat->position * SUBSAMPLES + beat->peak; }

/* An interval can be longer than the rings, so what it holds is noted as it passes. */
static APART void watch_interval(ecgedge_state *s, int64_t stop) {
    ecgedge_segmenter *g = &s->segmenter;
    const int64_t quiet_from = nearest_sample(g->last_peak) + QUIET_AFTER;
    const int64_t first = g->watched > quiet_from ? g->watched : quiet_from;
    if (stop <= g->watched) return;
    g->broken |= (uint8_t)touches_gap(s, g->watched, (int)(stop - g->watched));
    g->loudest_qrs = greater(g->loudest_qrs, loudest(s->qrs, first, (int)(stop - first)));
    g->loudest_ecg = greater(g->loudest_ecg, loudest(s->ecg, first, (int)(stop - first)));
    g->watched = stop;
}

/* It is unknown across a gap, and where a silence is so long that it could be a lead that is off. A suspect one must
 * be quiet between the T wave and the P wave: noise or a swing of the baseline as large as a beat may hide beats. */
static int32_t interval_before(ecgedge_state *s, int64_t peak) {
    ecgedge_segmenter *g = &s->segmenter;
    const int64_t end = nearest_sample(peak), length = end - nearest_sample(g->last_peak),
                  interval = peak - g->last_peak;
    const int32_t size = loudest(s->qrs, end - SEARCH, 2 * SEARCH), smaller = lesser(size, g->last_size);
    watch_interval(s, end - QUIET_BEFORE);
    const int quiet = 2 * g->loudest_qrs < smaller && g->loudest_ecg < smaller;
    const int broken = g->broken || touches_gap(s, g->watched, (int)(end - g->watched));
    g->last_peak = peak;
    g->last_size = size;
    g->watched = end;
    g->loudest_qrs = g->loudest_ecg = g->broken = 0;
    return length <= LONGEST_INTERVAL && !broken && (length < SUSPECT_INTERVAL || quiet) ? (int32_t)interval : 0;
}

/* Stay with the usual lobe of the QRS: hopping between R and S would look like an irregular pulse. */
static APART void add_beat(ecgedge_state *s, int64_t position, int32_t score) {
    ecgedge_segmenter *g = &s->segmenter;
    const int32_t baseline = mean_of(s->ecg, position - 2 * SEARCH, 4 * SEARCH + 1);
    int highest = -SEARCH, lowest = -SEARCH;
    for (int i = 1 - SEARCH; i <= SEARCH; i++) {
        if (s->ecg[AT(position + i)] > s->ecg[AT(position + highest)]) highest = i;
        if (s->ecg[AT(position + i)] < s->ecg[AT(position + lowest)]) lowest = i;
    }
    const int32_t up = s->ecg[AT(position + highest)] - baseline, down = baseline - s->ecg[AT(position + lowest)];
    const int32_t vote = FULL_VOTE * (up - down) / greater(absolute(up) + absolute(down), 1);
    int32_t tally = vote;
    for (int i = POLARITY_BEATS - 1; i >= 0; i--) {
        tally += g->votes[i];
        g->votes[i] = i ? g->votes[i - 1] : (int8_t)vote;
    }
    /* A tied vote goes to the candidate's own lobe, which inverts with the signal too. */
    const int32_t polarity = (tally ? tally : s->qrs[AT(position)]) > 0 ? 1 : -1;
    /* A beat that is twice as large the other way peaks on its own lobe, at the vertex of a parabola. */
    const int32_t sign = vote * polarity < CONTRARY_VOTE ? -polarity : polarity, top = sign > 0 ? highest : lowest;
    const int32_t left = sign * s->ecg[AT(position + top - 1)], right = sign * s->ecg[AT(position + top + 1)];
    const int32_t bend = 2 * sign * s->ecg[AT(position + top)] - left - right, half = SUBSAMPLES / 2;

    ecgedge_found *beat = &g->waiting[g->count++];
    beat->position = position;
    beat->score = (int16_t)score;
    beat->polarity = (int8_t)polarity;
    beat->peak = (int16_t)(top * SUBSAMPLES + clamp(half * (right - left) / greater(bend, 1), -half, half - 1));
    beat->interval = (uint16_t)interval_before(s, peak_of(beat));
}

static void cut_waveform(ecgedge_state *s, const ecgedge_found *beat, value *waveform) {
    const int64_t first = nearest_sample(peak_of(beat)) - BEAT_BEFORE;
    const int32_t baseline = mean_of(s->ecg, first, BEAT_LENGTH);
    compand(s->ecg, first, BEAT_LENGTH, baseline, level_at(s, beat->position), waveform);
}
