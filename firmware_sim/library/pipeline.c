/* The four calls. */

void ecgedge_init(ecgedge_state *s, const ecgedge_handlers *handlers, uint32_t start_s) {
    clear(s, sizeof *s);
    if (handlers) s->handlers = *handlers;
    s->origin = s->count = s->segmenter.watched = (int64_t)start_s * RATE_HZ;
    s->end = -NEVER;
    s->last_gap = s->segmenter.last_peak = s->sequencer.last_peak = s->anchors.last = NEVER;
    s->conditioner.phase = WHOLE_STEP;
    s->windows.since_ectopic = s->windows.since_unsure = CLEAN_BEATS;
    start_watch(s);
    start_graph(s, &SENTINEL);
    start_graph(s, &TRUNK);
    start_graph(s, &SEQUENCE);
    start_spells(&s->spells);
}

void ecgedge_push(ecgedge_state *s, const int32_t *samples, size_t count) {
    BEGIN(STAGE_CONDITIONING);
    while (count--) condition(s, *samples++, 1);
}

void ecgedge_gap(ecgedge_state *s, size_t count) {
    BEGIN(STAGE_CONDITIONING);
    while (count--) condition(s, 0, 0);
}

/* The signal coasts at its last level until every position is final. A short recording is then judged as one pool. */
void ecgedge_finish(ecgedge_state *s, ecgedge_window *verdict) {
    ecgedge_windows *w = &s->windows;
    s->end = s->count;
    for (int i = 0; i < DELAY; i++) split_bands(s, s->conditioner.filtered, 0);
    finish_gaps(s);
    finish_watch(s);
    flush_sequence(s);
    time_window(s->origin, s->end, verdict);
    if (w->seconds >= SHORTEST_S && w->seconds <= WHOLE_S) {
        const pool whole = {w->last, &w->earlier};
        judge(s, &whole, (int32_t)w->seconds, mean_or(s->sequencer.af_lead_sum, s->sequencer.count, 0), verdict);
        overrule(s, verdict);
        if (verdict->rhythm != ECGEDGE_RHYTHM_UNREADABLE) heed_spells(&s->spells, verdict);
    } else {
        judge_overall(&s->overall, s->spells.has_af, verdict);
        heed_spells(&s->spells, verdict);
        if (s->watch.found && verdict->rhythm != ECGEDGE_RHYTHM_AF) verdict->rhythm = ECGEDGE_RHYTHM_OTHER;
    }
}
