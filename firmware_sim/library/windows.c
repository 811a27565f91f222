/* The trunk sees each second once. Its columns are pooled by hop, and a window is the last few hops. */

static APART void open_second(ecgedge_state *s, int64_t first) {
    ecgedge_windows *w = &s->windows;
    BEGIN(STAGE_WINDOWS);
    if (w->hop_seconds == HOP_S) {
        w->hop = (uint8_t)((w->hop + 1) % ECGEDGE_HOPS);
        w->hop_seconds = 0;
        clear(&w->hops[w->hop], sizeof w->hops[0]);
    }
    w->usable = w->seconds >= WARMUP_S && s->last_gap < first - WARMUP_S * RATE_HZ && !touches_gap(s, first, RATE_HZ);
    compand(s->ecg, first, RATE_HZ, 0, level_at(s, first), input_of(s, &TRUNK));
    const value *column = run(s, &TRUNK, NULL);
    BEGIN(STAGE_WINDOWS);
    if (w->usable) pool_column(&w->hops[w->hop], column);
}

static void time_window(const ecgedge_state *s, int64_t start_s, int64_t end, ecgedge_window *window) {
    clear(window, sizeof *window);
    window->start_us = microseconds((s->origin + start_s * RATE_HZ) * SUBSAMPLES);
    window->end_us = microseconds((end < s->end ? end : s->end) * SUBSAMPLES);
}

static APART void report_window(ecgedge_state *s) {
    ecgedge_windows *w = &s->windows;
    const int32_t length_s = saturate(w->seconds, (ECGEDGE_HOPS - 1) * HOP_S + w->hop_seconds);
    ecgedge_pool pool = w->hops[0];
    ecgedge_window window;
    for (int hop = 1; hop < ECGEDGE_HOPS; hop++) join_pools(&pool, &w->hops[hop]);
    time_window(s, w->seconds - length_s, s->origin + w->seconds * RATE_HZ, &window);
    window.live_us = (int32_t)microseconds(w->live * SUBSAMPLES);
    w->live = 0;
    judge(s, &pool, length_s, &window);
    tally_window(w, &window, length_s);
    if (s->handlers.window) s->handlers.window(s->handlers.user, &window);
}

static void close_second(ecgedge_state *s, int last) {
    ecgedge_windows *w = &s->windows;
    BEGIN(STAGE_WINDOWS);
    w->seconds++;
    w->hop_seconds++;
    w->usable = 0;
    if (w->hop_seconds < HOP_S && !last) return;
    if (w->seconds <= WHOLE_S) join_pools(&w->whole, &w->hops[w->hop]);
    if (w->seconds >= (last ? SHORTEST_S : FIRST_S)) report_window(s);
}
