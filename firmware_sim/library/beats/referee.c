/* The referee's input: how a doubtful candidate fits the shape and the pulse of the beats before it. */

/* The anchors are the last beats, the nearest first. */
static APART void add_anchor(ecgedge_state *s, int64_t position, int32_t score) {
    ecgedge_anchors *a = &s->anchors;
    value shape[QRS_LENGTH];
    compand(s->qrs, position - QRS_HALF, QRS_LENGTH, 0, level_at(s, position), shape);
    for (int i = ANCHORS - 1; i > 0; i--) a->beats[i] = a->beats[i - 1];
    for (int k = 0; k < QRS_LENGTH; k++) a->beats->shape[k] = (int8_t)shape[k];
    a->beats->weight = (uint8_t)lesser(score, HEAVIEST_ANCHOR);
    a->beats->interval = (uint16_t)saturate(position - a->last, MEMORY);
    a->last = position;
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

/* 0 for a span of lags that is out of reach. */
static int32_t best_match(const value *match, int32_t first, int32_t stop) {
    int32_t best = INT8_MIN;
    for (int32_t lag = greater(first, -REACH); lag < lesser(stop, REACH + 1); lag++)
        best = greater(best, match[REACH + lag]);
    return best == INT8_MIN ? 0 : best;
}

/* At each lag, nearly 127 where the wave is the template in both shape and size. */
static APART void match_template(const value *wave, const int32_t *shape, value *match) {
    int32_t energy = 1;
    for (int k = 0; k < QRS_LENGTH; k++) energy += shape[k] * shape[k] + wave[k] * wave[k];
    for (int lag = 0; lag < LAGS; lag++, wave++) {
        int32_t product = 0;
        for (int k = 0; k < QRS_LENGTH; k++) product += shape[k] * wave[k];
        match[lag] = (value)floor_divide(254 * product, energy);
        if (lag + 1 < LAGS) energy += wave[QRS_LENGTH] * wave[QRS_LENGTH] - wave[0] * wave[0];
    }
}

/* The signal is the best match in each of BINS spans of lags, which scale with the usual interval. */
static APART void referee_input(ecgedge_state *s, int64_t position, int32_t score) {
    value *const wave = scratch(s, REFEREE.spare), *const match = wave + LAGS + QRS_LENGTH - 1;
    const value *const own = wave + REACH;
    const ecgedge_anchor *anchors = s->anchors.beats;
    int32_t shape[QRS_LENGTH] = {0}, intervals[ANCHORS], since[3] = {0}, weight = 0, mismatch = 0, around = 0;
    int count = 0;
    int32_t age = saturate(position - s->anchors.last, MEMORY);
    for (; count < ANCHORS && age < MEMORY; age += anchors[count++].interval) {
        for (int k = 0; k < QRS_LENGTH; k++) shape[k] += anchors[count].weight * anchors[count].shape[k];
        weight += anchors[count].weight;
        if (count < 3) since[count] = age;
        if (count) intervals[count - 1] = anchors[count - 1].interval;
    }
    compand(s->qrs, position - REACH - QRS_HALF, LAGS + QRS_LENGTH - 1, 0, level_at(s, position), wave);
    for (int k = 0; k < QRS_LENGTH; k++) {
        shape[k] /= greater(weight, 1);
        mismatch += absolute(own[k] - shape[k]);
    }
    for (int i = 0; i < LAGS + QRS_LENGTH - 1; i++) around += absolute(wave[i]);
    match_template(wave, shape, match);

    const int32_t usual = upper_median(intervals, count - 1, RESTING_INTERVAL), slack = usual / 10;
    const int32_t log_usual = log_of(usual * SUBSAMPLES), due = usual - since[0];
    for (int i = 0; i < count - 1; i++) intervals[i] = absolute(log_of(intervals[i] * SUBSAMPLES) - log_usual);
    const referee_features wide = {{
        .score = 2 * score,
        .match = best_match(match, -2, 3),
        .match_when_due = best_match(match, due - slack, due + slack + 1),
        .match_when_next_due = best_match(match, due + usual - slack, due + usual + slack + 1),
        .mismatch = mismatch / 8,
        .size = absolute(own[QRS_HALF]),
        .template_size = absolute(shape[QRS_HALF]),
        .surroundings = around / 128,
        .since_1_before = count > 0 ? log_of(since[0] * SUBSAMPLES) - log_usual : 0,
        .since_2_before = count > 1 ? log_of(since[1] * SUBSAMPLES) - log_usual : 0,
        .since_3_before = count > 2 ? log_of(since[2] * SUBSAMPLES) - log_usual : 0,
        .usual_interval = log_usual - RESTING,
        .irregularity = 4 * upper_median(intervals, count - 1, 0),
        .score_1_before = count > 0 ? anchors[0].weight : 0,
        .score_2_before = count > 1 ? anchors[1].weight : 0,
        .mean_score = mean_or(weight, count, 0),
        .anchors = 8 * count,
        .since_last = since[0] / 2,
    }};
    put_features(wide.all, COUNT(wide.all), scratch(s, REFEREE.features.at));
    for (int bin = 0; bin < BINS; bin++) {
        const int32_t first = floor_divide((2 * bin - BINS) * usual, 2 * BINS_PER_INTERVAL);
        const int32_t stop = floor_divide((2 * bin + 2 - BINS) * usual, 2 * BINS_PER_INTERVAL);
        scratch(s, REFEREE.signal.at)[bin] = (value)best_match(match, first, stop);
    }
}
