/* From a window's pool, through the head, to its rhythm, heart rate and findings. */

/* `af_lead` is the sequence network's, in the verdict on a whole recording. */
static void judge(ecgedge_state *s, const pool *p, int32_t length_s, int32_t af_lead, ecgedge_window *window) {
    const int32_t usable_s = sum_of(p, FIELD_USABLE), beats = sum_of(p, FIELD_BEATS);
    const int32_t sure = beats - sum_of(p, STATISTIC_UNSURE) / YES;
    const int32_t intervals = beats - sum_of(p, STATISTIC_INTERVAL_UNKNOWN) / YES;
    window->judged = 1;
    window->rhythm = ECGEDGE_RHYTHM_UNREADABLE;

    /* The head is asked only with enough signal, and enough sure beats: noise yields few, and doubtful ones. */
    const int enough = usable_s >= FEWEST_USABLE_S && 3 * usable_s >= lesser(length_s, 3 * ENOUGH_S);
    if (!(enough && lesser(sure, intervals) >= 2 && 3 * sure >= beats && 5 * sure >= usable_s)) {
        window->probabilities[ECGEDGE_RHYTHM_UNREADABLE] = ECGEDGE_CERTAIN;
        return;
    }
    pool_columns(p, usable_s, scratch(s, HEAD.signal.at));
    pool_beats(p, usable_s, scratch(s, HEAD.features.at));
    run(s, &HEAD);
    BEGIN(STAGE_WINDOWS);
    value *logits = scratch(s, HEAD.result.at);
    logits[ECGEDGE_RHYTHM_AF] = (value)clamp(logits[ECGEDGE_RHYTHM_AF] + af_lead, -128, 127);
    for (int i = 0; i < ECGEDGE_RHYTHMS; i++) window->probabilities[i] = softmax(logits, ECGEDGE_RHYTHMS, i);
    /* The later label wins a tie: what is in doubt is not named. */
    int best = 0;
    for (int i = 1; i < ECGEDGE_RHYTHMS; i++) best = logits[i] >= logits[best] ? i : best;
    window->rhythm = (uint8_t)best;
    if (window->rhythm == ECGEDGE_RHYTHM_UNREADABLE) return;

    const int32_t minutes = 60 * RATE_HZ * SUBSAMPLES * intervals, span = sum_of(p, FIELD_INTERVAL);
    window->heart_rate_dbpm = rounded_ratio(10 * (uint64_t)minutes, (uint64_t)span);

    /* The training labels call some plain sinus rhythms `other`, for no reason that a wearer could be given. */
    int regular = sum_of(p, FIELD_NORMALS) == beats && maximum_of(p, STATISTIC_CHANGE) <= REGULAR_CHANGE;
    regular &= SINUS_OUTPUT && logits[SINUS_OUTPUT] >= SINUS_LOGIT;
    regular &= minutes >= SLOW_BPM * span && minutes <= FAST_BPM * span;
    regular &= logits[ECGEDGE_RHYTHM_OTHER] - logits[ECGEDGE_RHYTHM_AF] >= AF_MARGIN;
    for (int i = 0; i < ECGEDGE_FINDINGS; i++) {
        window->findings[i] = sigmoid(logits[FINDINGS[i].output]);
        window->flagged[i] = logits[FINDINGS[i].output] >= FINDINGS[i].flagged_from;
        regular &= !(window->flagged[i] && FINDINGS[i].of_rhythm);
    }
    if (regular && window->rhythm == ECGEDGE_RHYTHM_OTHER) window->rhythm = ECGEDGE_RHYTHM_NORMAL;
}
