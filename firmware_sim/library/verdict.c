/* The verdict on a recording too long for one pool. Times are in half seconds: windows meet at their middles. */

/* Credit the time up to `until` to the last window's rhythm. */
static void follow_af(ecgedge_windows *w, int64_t until) {
    const int32_t length = (int32_t)(until - w->followed);
    w->followed = until;
    if (w->last_rhythm == ECGEDGE_RHYTHM_AF) {
        w->af_half_s = lesser(w->af_half_s + length, 2 * SHORTEST_AF_S);
        w->break_half_s = 0;
    } else if (w->af_half_s && (w->break_half_s += length) > 2 * LONGEST_BREAK_S) {
        w->af_half_s = 0;
    }
    w->has_af |= w->af_half_s == 2 * SHORTEST_AF_S;
}

static void tally_window(ecgedge_windows *w, const ecgedge_window *window, int32_t length_s) {
    if (w->seconds > FIRST_S) follow_af(w, 2 * w->seconds - length_s - HOP_S);
    w->last_rhythm = window->rhythm;
    if (window->rhythm == ECGEDGE_RHYTHM_UNREADABLE) return;
    w->readable++;
    w->normal += window->rhythm == ECGEDGE_RHYTHM_NORMAL;
    w->rate_sum_dbpm += window->heart_rate_dbpm;
}

static void long_verdict(ecgedge_windows *w, ecgedge_window *verdict) {
    follow_af(w, 2 * w->seconds);
    verdict->rhythm = ECGEDGE_RHYTHM_UNREADABLE;
    if (w->readable < FEWEST_READABLE_WINDOWS && !w->has_af) return;
    verdict->rhythm = w->has_af                     ? ECGEDGE_RHYTHM_AF
                      : 2 * w->normal > w->readable ? ECGEDGE_RHYTHM_NORMAL
                                                    : ECGEDGE_RHYTHM_OTHER;
    /* Halved as needed: a 64-bit division would bring in a library routine. */
    while (w->rate_sum_dbpm > INT32_MAX) {
        w->rate_sum_dbpm /= 2;
        w->readable /= 2;
    }
    verdict->heart_rate_dbpm = (uint16_t)(((uint32_t)w->rate_sum_dbpm + w->readable / 2) / w->readable);
}
