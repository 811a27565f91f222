/* A beat's label is the classifier's, unless its second's state or a long ventricular rhythm overrules that.
 *
 * The classifier compares a beat with the usual one, which a ventricular rhythm in time becomes. So the shape of a long
 * run is kept, and beats that have it stay V. It must have come with a change of rate: a new posture does not.
 * After it, the usual beat is stale for as long as it lasted. Beats like the last normal one before it are then not V. */

static void keep_shape(int8_t *shape, const int8_t *qrs) {
    for (int i = 0; i < QRS_STOP - QRS_FIRST; i++) shape[i] = qrs[i];
}

static int32_t distance_of(const int8_t *shape, const int8_t *qrs) {
    int32_t distance = 0;
    for (int i = 0; i < QRS_STOP - QRS_FIRST; i++) distance += absolute(qrs[i] - shape[i]);
    return distance;
}

static int goes_on(ecgedge_run *run, int32_t distance) {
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
    const int32_t distance = run->tolerance || run->stale ? distance_of(run->shape, described->qrs) : 0;
    if (run->tolerance && goes_on(run, distance)) {
        label = ECGEDGE_BEAT_V;
        run->stale = (uint8_t)lesser(run->stale + 1, STALEST_BEATS);
    } else if (run->stale) {
        run->stale--;
        const int was_normal = 2 * distance_of(run->normal, described->qrs) < distance;
        if (label == ECGEDGE_BEAT_V && state != STATE_VT_VF && was_normal) label = ECGEDGE_BEAT_N;
    } else if (label == ECGEDGE_BEAT_N) {
        keep_shape(run->normal, described->qrs);
    }
    run->length = (uint8_t)(label == ECGEDGE_BEAT_V ? lesser(run->length + 1, LONG_RUN + 1) : 0);
    if (run->length == LONG_RUN && !run->tolerance && absolute(described->rate_change) >= RUN_RATE_CHANGE) {
        run->tolerance = (int16_t)(RUN_LIKENESS * described->long_mismatch);
        run->unlike = 0;
        keep_shape(run->shape, described->qrs);
    }
    return label;
}
