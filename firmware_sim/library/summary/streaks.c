/* Whether the heart rate has been past a limit for long enough to matter. A streak begins with an interval past the
 * limit, and lasts while its mean is past it, and one of the last few. */

/* An interval that is not known is 0. `sign` is 1 for a slow rate, and -1 for a fast one. */
static void follow_streak(ecgedge_streak *streak, int64_t time_us, int32_t interval_us, int32_t limit_us, int sign) {
    if (!streak->count++) streak->start_us = time_us - interval_us, streak->reported = 0;
    streak->misses = (uint8_t)(sign * (interval_us - limit_us) > 0 ? 0 : streak->misses + 1);
    const int past = sign * (time_us - streak->start_us - (int64_t)streak->count * limit_us) > 0;
    if (!(interval_us && past && streak->misses < RATE_INTERVALS)) streak->count = streak->misses = 0;
}

/* True once in a streak. */
static int becomes_long(ecgedge_streak *streak, int64_t now_us) {
    if (streak->reported || streak->misses || !streak->count) return 0;
    return streak->reported = now_us - streak->start_us >= SHORTEST_RATE_S * SECOND_US;
}
