/* One window at each hop, and one at the recording's end. */

static void time_window(int64_t start, int64_t end, ecgedge_window *window) {
    clear(window, sizeof *window);
    window->start_us = microseconds(start * SUBSAMPLES);
    window->end_us = microseconds(end * SUBSAMPLES);
}

/* One that holds a pause, VT or VF is neither normal nor unreadable, whatever the rest of it is. */
static void overrule(const ecgedge_state *s, ecgedge_window *window) {
    if (s->watch.troubled_us <= window->start_us || window->rhythm == ECGEDGE_RHYTHM_AF) return;
    window->rhythm = ECGEDGE_RHYTHM_OTHER;
    for (int i = 0; i < ECGEDGE_RHYTHMS && !window->heart_rate_dbpm; i++) {
        window->probabilities[i] = i == ECGEDGE_RHYTHM_OTHER ? ECGEDGE_CERTAIN : 0;
    }
}

static APART void report_window(ecgedge_state *s) {
    ecgedge_windows *w = &s->windows;
    const int32_t length_s = saturate(w->seconds, WINDOW_S);
    const int64_t stop = s->origin + w->seconds * RATE_HZ;
    const int64_t start = stop - length_s * RATE_HZ, end = stop < s->end ? stop : s->end;
    const pool p = {w->last, NULL};
    ecgedge_window window;
    time_window(start, end, &window);
    window.live_us = (int32_t)microseconds(w->live * SUBSAMPLES);
    w->live = 0;
    if ((uint32_t)end - s->sequencer.last_position > SILENCE_S * RATE_HZ) flush_sequence(s);
    BEGIN(STAGE_WINDOWS);
    judge(s, &p, length_s, 0, &window);
    overrule(s, &window);
    heed_window(&s->spells, window.rhythm);
    add_to_overall(&s->overall, &window);
    if (s->handlers.window) s->handlers.window(s->handlers.user, &window);
}

static void close_second(ecgedge_state *s, int last) {
    ecgedge_windows *w = &s->windows;
    BEGIN(STAGE_WINDOWS);
    w->seconds++;
    w->usable = 0;
    const int at_hop = w->slot % HOP_S == 0;
    if (last ? w->seconds >= SHORTEST_S : at_hop && w->seconds >= FIRST_S) report_window(s);
}
