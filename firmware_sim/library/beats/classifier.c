/* The classifier labels the oldest waiting beat. Its time is that of the R peak before the filters delayed it. */

static void add_statistics(ecgedge_state *s, const description *described, const value *logits, int label);

static APART void report_beat(ecgedge_state *s, const value *logits, int label) {
    const ecgedge_found *found = s->segmenter.waiting;
    const int64_t time_us = microseconds(peak_of(found)) - DELAY_US, start_us = microseconds(s->origin * SUBSAMPLES);
    ecgedge_beat beat;
    beat.time_us = time_us > start_us ? time_us : start_us;
    beat.interval_us = (int32_t)microseconds(found->interval);
    beat.confidence = softmax(logits, ECGEDGE_BEATS, label);
    beat.label = (uint8_t)label;
    if (s->handlers.beat) s->handlers.beat(s->handlers.user, &beat);
}

static void classify(ecgedge_state *s) {
    ecgedge_segmenter *g = &s->segmenter;
    description described;
    BEGIN(STAGE_CLASSIFIER_INPUT);
    describe(s, &described);
    const value *logits = run(s, &CLASSIFIER);
    BEGIN(STAGE_BEAT_STATISTICS);
    const int label = largest(logits, ECGEDGE_BEATS);
    add_statistics(s, &described, logits, label);
    report_beat(s, logits, label);
    g->count--;
    for (int i = 0; i < g->count; i++) g->waiting[i] = g->waiting[i + 1];
}
