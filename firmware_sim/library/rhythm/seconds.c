/* The last WINDOW_S seconds, each with its trunk column and the totals of its beats.
 *
 * A recording can end on any second, so the last window needs each one apart. To fit a watch's memory, each total has
 * just the bits that a second's beats can fill: field `n` lies from FIELD_BITS[n] to FIELD_BITS[n + 1]. A second that
 * is not usable stays all zeros, and so adds nothing to a pool. The column follows the totals, from 0 to 255. */

static inline ecgedge_second *this_second(ecgedge_state *s) { return &s->windows.last[s->windows.slot]; }

static ALWAYS_INLINE int32_t field_of(const ecgedge_second *second, int field) {
    const uint32_t first = FIELD_BITS[field], count = FIELD_BITS[field + 1] - first;
    const uint8_t *bytes = second->bytes + first / 8;
    return (int32_t)((uint32_t)(bytes[0] | bytes[1] << 8 | bytes[2] << 16) >> first % 8 & ((1u << count) - 1));
}

static inline uint8_t column_of(const ecgedge_second *second, int i) { return second->bytes[TOTALS_BYTES + i]; }

static void add_to_field(ecgedge_second *second, int field, int32_t amount) {
    uint8_t *byte = second->bytes + FIELD_BITS[field] / 8;
    for (amount <<= FIELD_BITS[field] % 8; amount; amount >>= 8) *byte = (uint8_t)(amount += *byte), byte++;
}

/* The oldest second makes room. The verdict on a short recording pools all of it, so that keeps what leaves. */
static APART void forget_second(ecgedge_state *s) {
    ecgedge_earlier *earlier = &s->windows.earlier;
    ecgedge_second *second = this_second(s);
    if (s->windows.seconds < WHOLE_S) {
        for (int i = 0; i < COLUMNS; i++) {
            earlier->column_sums[i] += column_of(second, i);
            earlier->column_maxima[i] = (uint8_t)greater(earlier->column_maxima[i], column_of(second, i));
        }
        for (int i = 0; i < FIELD_INTERVAL; i++) earlier->sums[i] += (uint16_t)field_of(second, i);
        for (int i = FIELD_INTERVAL; i < FIELD_MAXIMA; i++)
            earlier->large_sums[i - FIELD_INTERVAL] += field_of(second, i);
        for (int i = 0; i < MAXIMA; i++) {
            earlier->maxima[i] = (uint8_t)greater(earlier->maxima[i], field_of(second, FIELD_MAXIMA + i));
        }
    }
    clear(second, sizeof *second);
}
