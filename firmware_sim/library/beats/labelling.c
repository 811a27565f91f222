/* A beat's label is the classifier's, unless its second's state or a long ventricular rhythm overrules that.
 *
 * The classifier compares a beat with the usual one, which a ventricular rhythm in time becomes. So the shape of a long
 * run is kept, and beats that have it stay V. It must have come with a change of rate: a new posture does not. */

static int goes_on(ecgedge_run *run, const int8_t *qrs) {
    int32_t distance = 0;
    for (int i = 0; i < COUNT(run->shape); i++) distance += absolute(qrs[i] - run->shape[i]);
    run->unlike = (uint8_t)(distance < run->tolerance ? 0 : run->unlike + 1);
    if (run->unlike == RUN_PATIENCE) run->tolerance = 0;
    return !run->unlike;
}

static int label_of(ecgedge_state *s, int state, const description *described, const value *logits) {
    ecgedge_run *run = &s->run;
    int label = state == STATE_VT_VF ? ECGEDGE_BEAT_V : largest(logits, CLASSES);
    /* Odd beats straight after noise are more of it. */
    const int lingering = s->suspects && label != ECGEDGE_BEAT_N && state != STATE_VT_VF;
    s->suspects = (uint8_t)(state == STATE_NOISE ? SUSPECT_BEATS : lingering ? s->suspects - 1 : 0);
    if (lingering || state == STATE_NOISE) return ECGEDGE_BEAT_Q;
    if (run->tolerance && goes_on(run, described->qrs)) label = ECGEDGE_BEAT_V;
    run->length = (uint8_t)(label == ECGEDGE_BEAT_V ? lesser(run->length + 1, LONG_RUN + 1) : 0);
    if (run->length == LONG_RUN && !run->tolerance && absolute(described->rate_change) >= RUN_RATE_CHANGE) {
        run->tolerance = (int16_t)(RUN_LIKENESS * described->long_mismatch);
        run->unlike = 0;
        for (int i = 0; i < COUNT(run->shape); i++) run->shape[i] = described->qrs[i];
    }
    return label;
}
