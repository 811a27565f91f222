/* What the head is told: sums and maxima of the trunk's columns and of the beats' statistics. */

static void pool_column(ecgedge_pool *pool, const value *column) {
    for (int i = 0; i < ECGEDGE_COLUMNS; i++) {
        pool->column_sums[i] = (uint16_t)(pool->column_sums[i] + column[i] + 128);
        pool->column_maxima[i] = (uint8_t)greater(pool->column_maxima[i], column[i] + 128);
    }
    pool->seconds++;
}

static void pool_beat(ecgedge_pool *pool, const int32_t *statistics, const ecgedge_found *beat, const int8_t *normal) {
    for (int i = 0; i < ECGEDGE_STATISTICS; i++) {
        const int32_t statistic = clamp(statistics[i], 0, 127);
        pool->statistic_sums[i] = (uint16_t)(pool->statistic_sums[i] + statistic);
        pool->statistic_maxima[i] = (uint8_t)greater(pool->statistic_maxima[i], statistic);
    }
    for (int i = 0; normal && i < ECGEDGE_MEAN_BEAT_POINTS; i++) {
        pool->mean_beat[i] += beat->polarity * (normal[MEAN_BEAT[i][0]] - normal[MEAN_BEAT[i][1]]);
    }
    pool->beats++;
    pool->interval_sum += beat->interval;
    if (normal) pool->normals++;
    if (log_of(beat->interval)) pool->intervals++;
}

static void join_pools(ecgedge_pool *pool, const ecgedge_pool *more) {
    for (int i = 0; i < ECGEDGE_COLUMNS; i++) {
        pool->column_sums[i] = (uint16_t)(pool->column_sums[i] + more->column_sums[i]);
        pool->column_maxima[i] = (uint8_t)greater(pool->column_maxima[i], more->column_maxima[i]);
    }
    for (int i = 0; i < ECGEDGE_STATISTICS; i++) {
        pool->statistic_sums[i] = (uint16_t)(pool->statistic_sums[i] + more->statistic_sums[i]);
        pool->statistic_maxima[i] = (uint8_t)greater(pool->statistic_maxima[i], more->statistic_maxima[i]);
    }
    for (int i = 0; i < ECGEDGE_MEAN_BEAT_POINTS; i++) pool->mean_beat[i] += more->mean_beat[i];
    pool->seconds = (uint16_t)(pool->seconds + more->seconds);
    pool->beats = (uint16_t)(pool->beats + more->beats);
    pool->normals = (uint16_t)(pool->normals + more->normals);
    pool->interval_sum += more->interval_sum;
    pool->intervals = (uint16_t)(pool->intervals + more->intervals);
}

/* The beat has been described, so it is the newest of the describer's past. */
static APART void add_statistics(ecgedge_state *s, const description *described, const value *logits, int label) {
    ecgedge_describer *d = &s->describer;
    const ecgedge_found *beat = &s->segmenter.waiting[0];
    const int32_t log = d->past[0].log, n = logits[ECGEDGE_BEAT_N], early = logits[ECGEDGE_BEAT_S],
                  v = logits[ECGEDGE_BEAT_V];
    const int32_t off_resting = log ? log - RESTING : 0, off_recent = log ? log - described->recent : 0;
    const int unsure = beat->score <= SURE_SCORE;
    int32_t changes[3];
    for (int i = 0; i < 3; i++) changes[i] = log && d->past[i + 1].log ? absolute(log - d->past[i + 1].log) : 0;
    d->since_ectopic = (uint8_t)(label == ECGEDGE_BEAT_N ? lesser(d->since_ectopic + 1, 3) : 0);
    d->since_unsure = (uint8_t)(unsure ? 0 : lesser(d->since_unsure + 1, 3));
    const int32_t statistics[ECGEDGE_STATISTICS] = {
        2 * off_resting,
        -2 * off_resting,
        2 * changes[0],
        6 * changes[0],
        20 * changes[0],
        12 * lesser(changes[0], lesser(changes[1], changes[2])),
        d->since_ectopic == 3 ? 10 * changes[0] : 0,
        d->since_unsure == 3 ? 4 * changes[0] : 0,
        -3 * off_recent,
        3 * off_recent,
        early - n + 48,
        v - n + 48,
        127 * (label == ECGEDGE_BEAT_S),
        127 * (label == ECGEDGE_BEAT_V),
        2 * d->past[0].mismatch,
        96 - beat->score,
        127 * unsure,
        127 * !log,
        (log_of(level_at(s, beat->position) / 4 * LOG_UNIT) - 320) / 2,
        d->past[0].p_mismatch,
        described->p_size,
        127 * (log && changes[0] <= 3),
        127 * (!unsure && early - greater(n, v) > SURE_MARGIN),
        127 * (!unsure && v - greater(n, early) > SURE_MARGIN),
        4 * (changes[0] - changes[1]),
    };
    const int8_t *waveform = d->waveforms[(d->slot + ECGEDGE_GROUP - 1) % ECGEDGE_GROUP];
    if (s->windows.usable)
        pool_beat(&s->windows.hops[s->windows.hop], statistics, beat, label == ECGEDGE_BEAT_N ? waveform : NULL);
}

static void head_input(const ecgedge_pool *pool, value *signal, int8_t *features) {
    const int32_t seconds = greater(pool->seconds, 1);
    int32_t p_size = 0;
    for (int i = 0; i < ECGEDGE_COLUMNS; i++) {
        signal[i] = (value)((pool->column_sums[i] + seconds / 2) / seconds - 128);
        signal[ECGEDGE_COLUMNS + i] = (value)(pool->column_maxima[i] - 128);
    }
#define PUT(feature) (*features++ = (int8_t)clamp(feature, -127, 127))
    for (int i = 0; i < MAXIMA; i++) PUT(mean_or(pool->statistic_sums[i], pool->beats, 0));
    for (int i = 0; i < MAXIMA; i++) PUT(pool->statistic_maxima[i]);
    for (int i = 0; i < ECGEDGE_MEAN_BEAT_POINTS; i++) {
        const int32_t point = floor_divide(pool->mean_beat[i] * MEAN_BEAT[i][2], greater(pool->normals, 1));
        PUT(point);
        if (i < P_POINTS) p_size += absolute(point);
    }
    PUT(24 * pool->beats / seconds);
    PUT(8 * pool->beats);
    for (int i = MAXIMA; i < ECGEDGE_STATISTICS; i++) PUT(mean_or(pool->statistic_sums[i], pool->beats, 0));
    PUT(pool->statistic_sums[IS_S] / 8);
    PUT(pool->statistic_sums[IS_V] / 8);
    PUT(p_size / 8);
#undef PUT
}
