/* The stages in order, for one filtered sample. Each works at its own distance behind that sample, and a position
 * DELAY behind it is final. Events at one position come in the order of the calls here. */
static void advance(ecgedge_state *s, int16_t ecg, int16_t qrs, uint8_t flags) {
    const int64_t newest = s->count++, final = newest - DELAY;
    TRACE(ecgedge_trace_sample(ecg, qrs, flags));
    BEGIN(STAGE_CANDIDATES);
    s->ecg[AT(newest)] = ecg;
    s->qrs[AT(newest)] = qrs;
    s->flags[AT(newest)] = flags;
    s->peak = (int16_t)greater(s->peak, absolute(qrs));
    if (IN_SECOND(newest) == RATE_HZ - 1) {
        close_level(s, newest);
        judge_second(s, newest);
    }
    mark_gaps(s, newest - RATE_HZ);
    find_candidates(s, newest);
    if (IN_SECOND(newest) % WATCH_EVERY == 0) watch_interval(s, newest - WATCH_BEHIND);
    detect(s, newest - CANDIDATE_CONTEXT);

    /* A last part of a second counts if it is at least half of one. */
    const int64_t first = final - IN_SECOND(final);
    const int counts = first >= s->origin && first + RATE_HZ / 2 <= s->end;
    if (final == first && first >= s->origin) watch_second(s, first);
    if (counts && final == first) open_second(s, first);
    if (s->segmenter.count && s->segmenter.waiting->position == final) classify(s);
    follow_gaps(s, final);
    if (counts && (final == first + RATE_HZ - 1 || final == s->end - 1)) {
        close_second(s, first + RATE_HZ + RATE_HZ / 2 > s->end);
    }
    BEGIN(STAGE_CONDITIONING);
}
