/* Whether the windows add up to an AF episode: SHORTEST_AF_S of it, with no break over LONGEST_BREAK_S.
 * Times are in half samples from the recording's start, since windows meet at their middles. */

#define HALVES_A_SECOND (2 * RATE_HZ)

/* Credit the time up to `until` to the last window's rhythm. */
static void credit_af(ecgedge_af *af, int64_t until) {
    const int32_t length = (int32_t)(until - af->followed);
    af->followed = until;
    if (af->last_rhythm == ECGEDGE_RHYTHM_AF) {
        af->length = (int16_t)lesser(af->length + length, SHORTEST_AF_S * HALVES_A_SECOND);
        af->break_length = 0;
    } else if (af->length && (af->break_length += (int16_t)length) > LONGEST_BREAK_S * HALVES_A_SECOND) {
        af->length = 0;
    }
    af->found |= af->length == SHORTEST_AF_S * HALVES_A_SECOND;
}

/* A window changes its mind when about half of it has changed. */
static void follow_af(ecgedge_state *s, int64_t start, int64_t end, uint8_t rhythm) {
    if (s->windows.seconds > FIRST_S) credit_af(&s->af, start + end - 2 * s->origin - HOP_S * RATE_HZ);
    s->af.last_rhythm = rhythm;
}

static int finish_af(ecgedge_state *s) {
    credit_af(&s->af, 2 * (s->end - s->origin));
    return s->af.found;
}
