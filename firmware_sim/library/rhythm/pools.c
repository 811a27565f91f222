/* The head's input: the means and maxima of a window's columns and of its beats' statistics. */

/* The last WINDOW_S seconds and, for the verdict on a whole short recording, those before them. */
typedef struct {
    const ecgedge_second *last;
    const ecgedge_earlier *earlier;
} pool;

static int32_t sum_of(const pool *p, int field) {
    const ecgedge_earlier *e = p->earlier;
    int32_t sum = !e ? 0 : field < FIELD_INTERVAL ? e->sums[field] : e->large_sums[field - FIELD_INTERVAL];
    UNROLLED for (int i = 0; i < WINDOW_S; i++) sum += field_of(p->last + i, field);
    return field < STATISTICS ? sum * STATISTIC_UNITS[field] : sum;
}

static int32_t maximum_of(const pool *p, int statistic) {
    if (STATISTIC_UNITS[statistic] == YES) return lesser(sum_of(p, statistic), YES);
    int32_t most = p->earlier ? p->earlier->maxima[statistic] : 0;
    for (int i = 0; i < WINDOW_S; i++) most = greater(most, field_of(p->last + i, FIELD_MAXIMA + statistic));
    return most;
}

/* Each channel's mean, rounded half up, and then each one's maximum. Both keep the trunk's zero point of -128. */
static APART void pool_columns(const pool *p, int32_t usable_s, value *signal) {
    for (int i = 0; i < COLUMNS; i++) {
        int32_t sum = p->earlier ? p->earlier->column_sums[i] : 0, most = p->earlier ? p->earlier->column_maxima[i] : 0;
        for (int second = 0; second < WINDOW_S; second++) {
            sum += column_of(p->last + second, i);
            most = greater(most, column_of(p->last + second, i));
        }
        signal[i] = (value)((sum + usable_s / 2) / usable_s - 128);
        signal[COLUMNS + i] = (value)(most - 128);
    }
}

static APART void pool_beats(const pool *p, int32_t usable_s, value *features) {
    const int32_t beats = sum_of(p, FIELD_BEATS), normals = sum_of(p, FIELD_NORMALS);
    int32_t p_wave = 0;
    for (int i = 0; i < MAXIMA; i++) *features++ = feature(sum_of(p, i) / beats);
    for (int i = 0; i < MAXIMA; i++) *features++ = feature(maximum_of(p, i));
    for (int i = 0; i < COUNT(MEAN_BEAT); i++) {
        const int32_t sum = sum_of(p, FIELD_POINTS + i) - normals * POINT_OFFSET;
        const int32_t point = normals ? floor_divide(sum * MEAN_BEAT[i][2], normals) : 0;
        if (i < P_POINTS) p_wave += absolute(point);
        *features++ = feature(point);
    }
    *features++ = feature(24 * beats / usable_s);
    *features++ = feature(8 * beats);
    for (int i = MAXIMA; i < STATISTICS; i++) *features++ = feature(sum_of(p, i) / beats);
    *features++ = feature(sum_of(p, STATISTIC_IS_S) / 8);
    *features++ = feature(sum_of(p, STATISTIC_IS_V) / 8);
    *features = feature(p_wave / 8);
}
