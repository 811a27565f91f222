/* From a pool to a window's rhythm, heart rate and findings. */

static int is_credible(const ecgedge_pool *pool, int32_t length_s) {
    const int32_t sure = pool->beats - pool->statistic_sums[UNSURE] / 127;
    const int enough = pool->seconds >= SHORTEST_S - WARMUP_S && 3 * pool->seconds >= length_s;
    return enough && lesser(sure, pool->intervals) >= 2 && 3 * sure >= pool->beats && 5 * sure >= pool->seconds;
}

static uint16_t sigmoid(int32_t logit) {
    const uint32_t odds = EXP_TABLE[absolute(logit)], total = EXP_TABLE[0] + odds;
    return (uint16_t)(((logit < 0 ? odds : EXP_TABLE[0]) * ECGEDGE_CERTAIN + total / 2) / total);
}

static APART void judge(ecgedge_state *s, const ecgedge_pool *pool, int32_t length_s, ecgedge_window *window) {
    int8_t features[HEAD_FEATURES];
    window->judged = 1;
    window->rhythm = ECGEDGE_RHYTHM_UNREADABLE;
    if (!is_credible(pool, length_s)) {
        window->probabilities[ECGEDGE_RHYTHM_UNREADABLE] = ECGEDGE_CERTAIN;
        return;
    }
    head_input(pool, input_of(s, &HEAD), features);
    const value *logits = run(s, &HEAD, features);
    BEGIN(STAGE_WINDOWS);
    window->rhythm = (uint8_t)softmax(logits, ECGEDGE_RHYTHMS, window->probabilities);
    if (window->rhythm == ECGEDGE_RHYTHM_UNREADABLE) return;

    const int32_t minutes = 60 * RATE_HZ * SUBSAMPLES * pool->intervals, span = pool->interval_sum;
    window->heart_rate_dbpm = (uint16_t)((10 * minutes + span / 2) / span);
    int plain = pool->normals == pool->beats && pool->statistic_maxima[CHANGE] <= REGULAR_CHANGE;
    for (int i = 0; i < ECGEDGE_FINDINGS; i++) {
        const int32_t logit = logits[FINDINGS[i].output];
        window->findings[i] = sigmoid(logit);
        window->flagged[i] = logit >= FINDINGS[i].flagged_from;
        plain &= !(window->flagged[i] && FINDINGS[i].of_rhythm);
    }
    plain &= minutes >= SLOW_BPM * span && minutes <= FAST_BPM * span;
    plain &= logits[ECGEDGE_RHYTHM_OTHER] - logits[ECGEDGE_RHYTHM_AF] >= AF_MARGIN;
    if (plain && window->rhythm == ECGEDGE_RHYTHM_OTHER) window->rhythm = ECGEDGE_RHYTHM_NORMAL;
}
