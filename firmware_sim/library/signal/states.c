/* Each second's state, which the sentinel judges from the signal alone: whatever hangs on beats fails without them. */

static inline int state_at(const ecgedge_state *s, int64_t position) { return s->states[LEVEL_OF(position)] % LOUD; }

/* Whether it is noise that could be a lead coming off. */
static inline int is_loud(const ecgedge_state *s, int64_t position) { return s->states[LEVEL_OF(position)] >= LOUD; }

/* Whether it has no QRS. */
static inline int is_still(int state) { return state >= STATE_SILENCE; }

/* A state must lead `ecg` by its margin, which is smaller once it has begun. VT or VF must also lead noise. */
static uint8_t state_of(const value *logits, int before, int opening) {
    int best = STATE_ECG;
    for (int state = STATE_NOISE; state <= STATE_P_WAVES; state++) {
        int margin = state == STATE_NOISE ? NOISE_MARGIN : state == STATE_VT_VF ? VT_VF_MARGIN : SILENCE_MARGIN;
        margin -= OPENING_MARGIN * (opening && is_still(state)); /* there is no beat yet to tell a P wave from */
        int rival = logits[STATE_ECG];
        if (state == STATE_VT_VF) rival = greater(rival - VT_VF_STAYING * (state == before), logits[STATE_NOISE]);
        const int leads = logits[state] - rival > margin - STAYING * (state == before);
        if (leads && (best == STATE_ECG || logits[state] > logits[best])) best = state;
    }
    if (best == STATE_NOISE && logits[best] - logits[STATE_ECG] > LOUD_MARGIN) return STATE_NOISE + LOUD;
    const int doubtful = best == STATE_P_WAVES && logits[best] - logits[STATE_SILENCE] <= P_WAVES_MARGIN;
    return (uint8_t)(doubtful ? STATE_SILENCE : best);
}

/* The sentinel takes the second that has just ended, and gives the state of the one before. A small signal is not
 * enlarged for it, so silence looks like silence. A large second is shrunk, so beats that come back keep their shape.
 */
static APART void judge_second(ecgedge_state *s, int64_t newest) {
    const int64_t first = newest + 1 - RATE_HZ, judged = first - RATE_HZ;
    BEGIN(STAGE_STATES);
    const int32_t least = greater(s->peaks[0] / SENTINEL_PEAK_LEVELS, SENTINEL_FLOOR_UV);
    compand(s->ecg, first, RATE_HZ, 0, greater(plain_level_at(s, first), least), scratch(s, SENTINEL.signal.at));
    const value *logits = run(s, &SENTINEL);
    BEGIN(STAGE_STATES);
    /* A large wave may be a wide beat, unless the beats before it were far larger. */
    const int too_large = s->peaks[1] > greater(LARGEST_P_UV, level_at(s, judged) / SENTINEL_PEAK_LEVELS);
    const uint8_t state =
        state_of(logits, state_at(s, judged - RATE_HZ), judged < s->origin + OPENING_STILL_S * RATE_HZ);
    if (judged >= s->origin) s->states[LEVEL_OF(judged)] = too_large && is_still(state % LOUD) ? STATE_ECG : state;
    /* Otherwise the level would sink to the noise, and P waves would become beats. A dead flat second still counts. */
    if (!(is_still(state_at(s, judged)) && s->beating_peaks[0])) age_peaks(s->beating_peaks);
    s->beating_peaks[0] = s->peaks[0];
    s->levels[LEVEL_OF(first)] = level_of(s->beating_peaks);
    BEGIN(STAGE_CANDIDATES);
}
