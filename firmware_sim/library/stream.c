/* The stages in order. Each works at its own distance behind the newest sample. */

static void advance(ecgedge_state *s, int16_t ecg, int16_t qrs, uint8_t flags) {
    const int64_t newest = s->count++, final = newest - DELAY;
    BEGIN(STAGE_CANDIDATES);
    s->ecg[AT(newest)] = ecg;
    s->qrs[AT(newest)] = qrs;
    s->flags[AT(newest)] = flags;
    s->peak = (int16_t)greater(s->peak, absolute(qrs));
    if (IN_SECOND(newest) == RATE_HZ - 1) close_level(s, newest);
    mark_gaps(s, newest - RATE_HZ);
    find_candidates(s, newest);
    watch_interval(s, newest - 2 * RATE_HZ);
    follow_gaps(s, final);
    detect(s, newest - CANDIDATE_CONTEXT);

    /* A last part of a second counts if it is at least half of one. */
    const int64_t first = final - IN_SECOND(final);
    const int counts = first >= s->origin && first + RATE_HZ / 2 <= s->end;
    if (counts && final == first) open_second(s, first);
    if (s->segmenter.count && s->segmenter.waiting[0].position == final) classify(s);
    if (counts && (final == first + RATE_HZ - 1 || final == s->end - 1))
        close_second(s, first + RATE_HZ + RATE_HZ / 2 > s->end);
    BEGIN(STAGE_CONDITIONING);
}

void ecgedge_init(ecgedge_state *s, const ecgedge_handlers *handlers, uint32_t start_s) {
    clear(s, sizeof *s);
    if (handlers) s->handlers = *handlers;
    s->origin = s->count = s->segmenter.watched = (int64_t)start_s * RATE_HZ;
    s->end = -NEVER;
    s->last_gap = s->segmenter.last_peak = NEVER;
    s->conditioner.phase = WHOLE_STEP;
    s->describer.since_ectopic = s->describer.since_unsure = 3;
    for (int i = 0; i < ECGEDGE_ANCHORS; i++) s->anchors[i].position = NEVER;
    start_trunk(s);
}

void ecgedge_push(ecgedge_state *s, const int32_t *samples, size_t count) {
    BEGIN(STAGE_CONDITIONING);
    while (count--) condition(s, *samples++, 1);
}

void ecgedge_gap(ecgedge_state *s, size_t count) {
    BEGIN(STAGE_CONDITIONING);
    while (count--) condition(s, 0, 0);
}

void ecgedge_finish(ecgedge_state *s, ecgedge_window *verdict) {
    ecgedge_windows *w = &s->windows;
    s->end = s->count;
    for (int i = 0; i < DELAY; i++) split_bands(s, s->conditioner.filtered, 0);
    finish_gaps(s);
    time_window(s, 0, s->end, verdict);
    if (w->seconds >= SHORTEST_S && w->seconds <= WHOLE_S) {
        judge(s, &w->whole, (int32_t)w->seconds, verdict);
    } else {
        long_verdict(w, verdict);
    }
}
