/* The classifier labels the oldest waiting beat. Its time is that of the R peak before the filters delayed it. */

static void add_statistics(ecgedge_state *s, const description *described, const value *logits, int label);
static void sequence_beat(ecgedge_state *s, const description *described, const value *logits, int label);

static APART void report_beat(ecgedge_state *s, const value *logits, int label) {
    const ecgedge_found *found = s->segmenter.waiting;
    const int64_t time_us = microseconds(peak_of(found)) - DELAY_US, start_us = microseconds(s->origin * SUBSAMPLES);
    ecgedge_beat beat;
    beat.time_us = time_us > start_us ? time_us : start_us;
    beat.interval_us = (int32_t)microseconds(found->interval);
    beat.confidence = label == ECGEDGE_BEAT_Q ? 0 : softmax(logits, CLASSES, label);
    beat.label = (uint8_t)label;
    if (s->handlers.beat) s->handlers.beat(s->handlers.user, &beat);
    watch_beat(s, &beat, found);
}

static APART void label_beat(ecgedge_state *s) {
    description described;
    BEGIN(STAGE_CLASSIFIER_INPUT);
    describe(s, &described);
    const value *logits = run(s, &CLASSIFIER);
    BEGIN(STAGE_BEAT_STATISTICS);
    const int label = label_of(s, s->segmenter.waiting->state, &described, logits);
    add_statistics(s, &described, logits, label);
    report_beat(s, logits, label);
    sequence_beat(s, &described, logits, label);
}

/* What looked like a beat in a second without a QRS is left out. An interval to or from a beat that may be none would
 * make the true ones after it look early or late. */
static void classify(ecgedge_state *s) {
    ecgedge_segmenter *g = &s->segmenter;
    ecgedge_found *beat = g->waiting;
    beat->state = (uint8_t)state_at(s, beat->position);
    /* Noise can look like VT for a moment, so at first that speaks only for fast beats. */
    const int fast = beat->interval && beat->interval < VT_INTERVAL * SUBSAMPLES;
    if (beat->state == STATE_VT_VF && !fast && state_at(s, beat->position - VT_ONSET) != STATE_VT_VF) {
        beat->state = STATE_ECG;
    }
    const uint8_t in_doubt = beat->state == STATE_NOISE || is_still(beat->state);
    if (in_doubt || s->describer.after_doubt) beat->interval = 0;
    s->describer.after_doubt = in_doubt;
    if (!is_still(beat->state)) label_beat(s);
    g->count--;
    for (int i = 0; i < g->count; i++) g->waiting[i] = g->waiting[i + 1];
}
