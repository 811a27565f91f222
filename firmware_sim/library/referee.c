#if HAS_REFEREE
/* How a doubtful candidate fits the shape and the pulse of the beats before it. */

#define QRS_LENGTH (2 * ECGEDGE_QRS_HALF + 1)
#define LAGS (2 * REACH + 1)

static void add_anchor(ecgedge_state *s, int64_t position, int32_t score) {
    value shape[QRS_LENGTH];
    for (int i = ECGEDGE_ANCHORS - 1; i > 0; i--) s->anchors[i] = s->anchors[i - 1];
    compand(s->qrs, position - ECGEDGE_QRS_HALF, QRS_LENGTH, 0, level_at(s, position), shape);
    for (int i = 0; i < QRS_LENGTH; i++) s->anchors[0].shape[i] = (int8_t)shape[i];
    s->anchors[0].position = position;
    s->anchors[0].weight = (uint8_t)lesser(score, HEAVIEST_ANCHOR);
}

static int32_t upper_median(const int32_t *values, int count, int32_t otherwise) {
    for (int i = 0; i < count; i++) {
        int below = 0, equal = 0;
        for (int j = 0; j < count; j++) {
            below += values[j] < values[i];
            equal += values[j] == values[i];
        }
        if (below <= count / 2 && count / 2 < below + equal) return values[i];
    }
    return otherwise;
}

static int32_t best_match(const value *match, int32_t first, int32_t stop) {
    int32_t best = -128;
    for (int32_t lag = greater(first, -REACH); lag < lesser(stop, REACH + 1); lag++)
        best = greater(best, match[REACH + lag]);
    return best == -128 ? 0 : best;
}

static void match_template(const value *wave, const int32_t *shape, value *match) {
    int32_t energy = 1;
    for (int k = 0; k < QRS_LENGTH; k++) energy += shape[k] * shape[k] + wave[k] * wave[k];
    for (int lag = 0; lag < LAGS; lag++, wave++) {
        int32_t product = 0;
        for (int k = 0; k < QRS_LENGTH; k++) product += shape[k] * wave[k];
        match[lag] = (value)floor_divide(254 * product, energy);
        if (lag + 1 < LAGS) energy += wave[QRS_LENGTH] * wave[QRS_LENGTH] - wave[0] * wave[0];
    }
}

static APART void referee_input(ecgedge_state *s, int64_t position, int32_t score, int8_t *features) {
    value *const wave = s->scratch.values[0], *const match = s->scratch.values[1];
    const value *const own = wave + REACH;
    const ecgedge_anchor *anchors = s->anchors;
    int32_t shape[QRS_LENGTH] = {0}, intervals[ECGEDGE_ANCHORS], since[3] = {0}, weight = 0, mismatch = 0, around = 0;
    int count = 0;
    for (; count < ECGEDGE_ANCHORS && position - anchors[count].position < MEMORY; count++) {
        for (int k = 0; k < QRS_LENGTH; k++) shape[k] += anchors[count].weight * anchors[count].shape[k];
        weight += anchors[count].weight;
        if (count < 3) since[count] = (int32_t)(position - anchors[count].position);
        if (count) intervals[count - 1] = (int32_t)(anchors[count - 1].position - anchors[count].position);
    }
    compand(s->qrs, position - REACH - ECGEDGE_QRS_HALF, LAGS + QRS_LENGTH - 1, 0, level_at(s, position), wave);
    for (int k = 0; k < QRS_LENGTH; k++) {
        shape[k] /= greater(weight, 1);
        mismatch += absolute(own[k] - shape[k]);
    }
    for (int i = 0; i < LAGS + QRS_LENGTH - 1; i++) around += absolute(wave[i]);
    match_template(wave, shape, match);

    const int32_t usual = upper_median(intervals, count - 1, RESTING_INTERVAL), slack = usual / 10;
    const int32_t log_usual = log_of(usual * SUBSAMPLES), due = usual - since[0];
    for (int i = 0; i < count - 1; i++) intervals[i] = absolute(log_of(intervals[i] * SUBSAMPLES) - log_usual);
    const int32_t wide[REFEREE_FEATURES] = {
        2 * score,
        best_match(match, -2, 3),
        best_match(match, due - slack, due + slack + 1),
        best_match(match, due + usual - slack, due + usual + slack + 1),
        mismatch / 8,
        absolute(own[ECGEDGE_QRS_HALF]),
        absolute(shape[ECGEDGE_QRS_HALF]),
        around / 128,
        count > 0 ? log_of(since[0] * SUBSAMPLES) - log_usual : 0,
        count > 1 ? log_of(since[1] * SUBSAMPLES) - log_usual : 0,
        count > 2 ? log_of(since[2] * SUBSAMPLES) - log_usual : 0,
        log_usual - RESTING,
        4 * upper_median(intervals, count - 1, 0),
        count > 0 ? anchors[0].weight : 0,
        count > 1 ? anchors[1].weight : 0,
        mean_or(weight, count, 0),
        8 * count,
        since[0] / 2,
    };
    to_features(wide, REFEREE_FEATURES, features);
    for (int bin = 0; bin < BINS; bin++) {
        const int32_t first = floor_divide((2 * bin - BINS) * usual, 2 * BINS_PER_INTERVAL);
        const int32_t stop = floor_divide((2 * bin + 2 - BINS) * usual, 2 * BINS_PER_INTERVAL);
        input_of(s, &REFEREE)[bin] = (value)best_match(match, first, stop);
    }
}
#endif
