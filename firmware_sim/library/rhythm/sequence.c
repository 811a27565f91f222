/* The sequence network says of each beat, LAG_BEATS later, which spell it is part of. */

/* A spell must lead `none` by a margin, which is smaller once it has begun. */
static uint8_t spell_of(const ecgedge_sequencer *q, const value *logits) {
    int32_t best = ECGEDGE_SPELL_NONE, best_lead = 0;
    for (int spell = ECGEDGE_SPELL_AF; spell < ECGEDGE_SPELLS; spell++) {
        int32_t lead = logits[spell] - logits[ECGEDGE_SPELL_NONE] + SPELL_STAYING * (spell == q->spell);
        lead -= spell == ECGEDGE_SPELL_AF ? AF_LEAD : spell == ECGEDGE_SPELL_SVT ? SVT_LEAD : BLOCK_LEAD;
        if (lead > best_lead) best = spell, best_lead = lead;
    }
    return (uint8_t)best;
}

/* The input is in place. `step` is the time since the beat before, or 0 if there is no beat. */
static void step_sequence(ecgedge_state *s, uint16_t step, int marks) {
    ecgedge_sequencer *q = &s->sequencer;
    const value *logits = run(s, &SEQUENCE);
    BEGIN(STAGE_SEQUENCE_INPUT);
    const uint16_t decided = q->steps[LAG_BEATS - 1];
    const int marked = q->marks[LAG_BEATS - 1];
    for (int i = LAG_BEATS - 1; i > 0; i--) q->steps[i] = q->steps[i - 1], q->marks[i] = q->marks[i - 1];
    q->steps[0] = step;
    q->marks[0] = (uint8_t)marks;
    q->spell = decided && !(marked & MARK_IN_VT) ? spell_of(q, logits) : ECGEDGE_SPELL_NONE;
    if (!decided) return;
    if (q->count < COUNTED_BEATS) q->count++, q->af_lead_sum += logits[ECGEDGE_SPELL_AF] - logits[ECGEDGE_SPELL_NONE];
    follow_spell(&s->spells, q->spell, decided, marked);
    if (s->handlers.spell) s->handlers.spell(s->handlers.user, q->spell);
}

/* The beat has been described, so it is the newest of the describer's past. This overwrites `logits`. */
static APART void sequence_beat(ecgedge_state *s, const description *described, const value *logits, int label) {
    ecgedge_sequencer *q = &s->sequencer;
    const ecgedge_found *beat = s->segmenter.waiting;
    BEGIN(STAGE_SEQUENCE_INPUT);
    const sequence_features wide = {{
        .present = 32,
        .unclassified = 32 * (label == ECGEDGE_BEAT_Q),
        .s_evidence = floor_divide(logits[ECGEDGE_BEAT_S] - logits[ECGEDGE_BEAT_N], 2),
        .v_evidence = floor_divide(logits[ECGEDGE_BEAT_V] - logits[ECGEDGE_BEAT_N], 2),
        .doubt = 96 - beat->score,
        .change = 3 * s->describer.notes->change,
        .least_change = 5 * s->describer.notes->least_change,
    }};
    value *features = scratch(s, SEQUENCE.features.at);
    for (int i = 0; i < SHARED_FEATURES; i++) features[i] = described->features[i];
    put_features(wide.all, COUNT(wide.all), features + SHARED_FEATURES);
    const int64_t peak = peak_of(beat), first = nearest_sample(peak) - STRIP_BEFORE;
    const int32_t level = beat->polarity * (level_at(s, beat->position) / STRIP_GAIN);
    compand(s->ecg, first, STRIP_LENGTH, mean_of(s->ecg, first, STRIP_LENGTH), level, scratch(s, SEQUENCE.signal.at));
    const uint16_t step = (uint16_t)greater(saturate(peak - q->last_peak, UINT16_MAX), 1);
    q->last_peak = peak;
    q->last_position = (uint32_t)beat->position;
    q->v_surplus = (uint8_t)clamp(q->v_surplus + (label == ECGEDGE_BEAT_V ? 1 : -1), 0, LARGEST_V_SURPLUS);
    const int marks = label == ECGEDGE_BEAT_S ? MARK_S : label == ECGEDGE_BEAT_Q ? MARK_Q : 0;
    step_sequence(s, step, marks + MARK_IN_VT * (beat->state == STATE_VT_VF) + MARK_VENTRICULAR * (q->v_surplus > 1));
}

/* When no more beats come, steps without one bring out the last decisions. */
static void flush_sequence(ecgedge_state *s) {
    for (int i = s->sequencer.steps[0] ? LAG_BEATS : 0; i > 0; i--) {
        clear(scratch(s, SEQUENCE.signal.at), STRIP_LENGTH * sizeof(value));
        clear(scratch(s, SEQUENCE.features.at), SEQUENCE_FEATURES * sizeof(value));
        step_sequence(s, 0, 0);
    }
}
