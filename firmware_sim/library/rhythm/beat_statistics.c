/* What each beat adds to its second: statistics of its timing and its label, and its shape if it is normal. */

static int32_t change_from(int32_t earlier, int32_t log) { return log && earlier ? absolute(log - earlier) : 0; }

/* A statistic that is YES or 0 is kept as a count: STATISTIC_UNITS has what one is worth. A point of the mean beat is
 * the difference of two samples, which leaves out the baseline; averaged, they bring out a P wave that the trunk
 * cannot see in noise. */
static void add_to_second(ecgedge_state *s, const int32_t *wide, const ecgedge_found *beat, int normal) {
    ecgedge_second *second = this_second(s);
    const int8_t *waveform = last_waveform(&s->templates);
    for (int i = 0; i < STATISTICS; i++) {
        const int32_t units = clamp(wide[i], 0, YES) / STATISTIC_UNITS[i];
        add_to_field(second, i, units);
        if (i >= MAXIMA || STATISTIC_UNITS[i] == YES) continue;
        add_to_field(second, FIELD_MAXIMA + i, greater(units - field_of(second, FIELD_MAXIMA + i), 0));
    }
    add_to_field(second, FIELD_BEATS, 1);
    add_to_field(second, FIELD_NORMALS, normal);
    add_to_field(second, FIELD_INTERVAL, beat->interval);
    for (int i = 0; normal && i < COUNT(MEAN_BEAT); i++) {
        const int32_t point = beat->polarity * (waveform[MEAN_BEAT[i][0]] - waveform[MEAN_BEAT[i][1]]);
        add_to_field(second, FIELD_POINTS + i, point + POINT_OFFSET);
    }
}

/* The beat has been described, so it is the newest of the describer's past. */
static APART void add_statistics(ecgedge_state *s, const description *described, const value *logits, int label) {
    ecgedge_windows *w = &s->windows;
    const ecgedge_found *beat = s->segmenter.waiting;
    const int16_t *past = s->describer.logs;
    const ecgedge_note *now = s->describer.notes;
    const int32_t n = logits[ECGEDGE_BEAT_N], early = logits[ECGEDGE_BEAT_S], v = logits[ECGEDGE_BEAT_V];
    const int32_t log = past[0], off_resting = log ? log - RESTING : 0, off_recent = log ? log - described->recent : 0;
    const int32_t change = change_from(past[1], log), change_2 = change_from(past[2], log);
    const int unsure = beat->score <= SURE_SCORE;
    w->since_ectopic = (uint8_t)(label == ECGEDGE_BEAT_N ? lesser(w->since_ectopic + 1, CLEAN_BEATS) : 0);
    w->since_unsure = (uint8_t)(unsure ? 0 : lesser(w->since_unsure + 1, CLEAN_BEATS));
    const statistics wide = {{
        .slow = 2 * off_resting,
        .fast = -2 * off_resting,
        .change = 2 * change,
        .small_change = 6 * change,
        .tiny_change = 20 * change,
        .patternless_change = 12 * lesser(change, lesser(change_2, change_from(past[3], log))),
        .change_between_normals = w->since_ectopic == CLEAN_BEATS ? 10 * change : 0,
        .sure_change = w->since_unsure == CLEAN_BEATS ? 4 * change : 0,
        .early = -3 * off_recent,
        .late = 3 * off_recent,
        .s_evidence = early - n + 48,
        .v_evidence = v - n + 48,
        .is_s = YES * (label == ECGEDGE_BEAT_S),
        .is_v = YES * (label == ECGEDGE_BEAT_V),
        .mismatch = 2 * now->mismatch,
        .doubt = 96 - beat->score,
        .unsure = YES * unsure,
        .interval_unknown = YES * !log,
        .level = (log_of(level_at(s, beat->position) / 4 * LOG_UNIT) - 320) / 2,
        .p_mismatch = now->p_mismatch,
        .p_size = described->p_size,
        .steady = YES * (log && change <= STEADY_STEP),
        .sure_s = YES * (!unsure && early - greater(n, v) > SURE_MARGIN),
        .sure_v = YES * (!unsure && v - greater(n, early) > SURE_MARGIN),
        .alternation = 4 * (change - change_2),
    }};
    const int counts = w->usable && field_of(this_second(s), FIELD_BEATS) < BEATS_A_SECOND;
    if (counts) add_to_second(s, wide.all, beat, label == ECGEDGE_BEAT_N);
}
