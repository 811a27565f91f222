/* The trunk sees each second once, and gives a column for it. */

/* A column is usable if it saw only ECG: no gap, and nothing before the start. Only then do its beats count. */
static APART void open_second(ecgedge_state *s, int64_t first) {
    ecgedge_windows *w = &s->windows;
    BEGIN(STAGE_WINDOWS);
    w->slot = (uint8_t)((w->slot + 1) % WINDOW_S);
    forget_second(s);
    w->usable = w->seconds >= WARMUP_S && s->last_gap < first - WARMUP_S * RATE_HZ && !touches_gap(s, first, RATE_HZ);
    w->usable &= state_at(s, first) == STATE_ECG;
    compand(s->ecg, first, RATE_HZ, 0, level_at(s, first), scratch(s, TRUNK.signal.at));
    const value *column = run(s, &TRUNK);
    BEGIN(STAGE_WINDOWS);
    if (!w->usable) return;
    ecgedge_second *second = this_second(s);
    for (int i = 0; i < COLUMNS; i++) second->bytes[TOTALS_BYTES + i] = (uint8_t)(column[i] + 128);
    add_to_field(second, FIELD_USABLE, 1);
}
