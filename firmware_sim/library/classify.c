/* Label the oldest waiting beat, and report it. */
static APART void classify(ecgedge_state *s) {
    ecgedge_segmenter *g = &s->segmenter;
    description described;
    ecgedge_beat beat;
    uint16_t probabilities[ECGEDGE_BEATS];
    BEGIN(STAGE_CLASSIFIER_INPUT);
    describe(s, &described);
    const value *logits = run(s, &CLASSIFIER, described.features);
    BEGIN(STAGE_BEAT_STATISTICS);
    beat.label = (uint8_t)softmax(logits, ECGEDGE_BEATS, probabilities);
    add_statistics(s, &described, logits, beat.label);

    const int64_t time_us = microseconds(peak_of(&g->waiting[0])) - DELAY_US,
                  start_us = microseconds(s->origin * SUBSAMPLES);
    beat.time_us = time_us > start_us ? time_us : start_us;
    beat.interval_us = (int32_t)microseconds(g->waiting[0].interval);
    beat.confidence = probabilities[beat.label];
    g->count--;
    for (int i = 0; i < g->count; i++) g->waiting[i] = g->waiting[i + 1];
    if (s->handlers.beat) s->handlers.beat(s->handlers.user, &beat);
}
