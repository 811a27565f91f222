/* What a stretch without beats was: a pause, a lead that was off, or beats that could not be found. */

/* Long enough for a pause, and still for two thirds of the time between the seconds at its ends. */
static int is_silent(const ecgedge_watch *w, int64_t end_us) {
    const int64_t length_us = end_us - w->since_us;
    return length_us >= PAUSE_US && (int64_t)w->still_s * (3 * SECOND_US) >= 2 * (length_us - 2 * SECOND_US);
}

/* Whether a still second is quieter than any body, or lies to one side as an amplifier recovers from a jolt. */
static int looks_dead(const ecgedge_state *s, int64_t first) {
    if (loudest(s->qrs, first, RATE_HZ) + loudest(s->ecg, first, RATE_HZ) <= DEAD_UV) return 1;
    const int32_t offset = absolute(mean_of(s->ecg, first, RATE_HZ));
    return s->watch.still_s <= RECOVERY_S && offset > greater(level_at(s, first) / RECOVERY_SHARE, RECOVERY_UV);
}

/* A silence is a pause only if the lead is known to be on: by sure beats beside it, or by seconds of P waves in a row.
 */
static int has_contact(const ecgedge_watch *w) {
    return (w->contact == CONTACT_BEATS && !w->dead) || w->p_waves_s == CONTACT_P_S;
}

/* A silence at the start waits until the beats after it show what it was. */
static void end_opening(ecgedge_state *s) {
    ecgedge_watch *w = &s->watch;
    const int64_t start_us = microseconds(s->origin * SUBSAMPLES);
    if (w->opening_us && w->contact < CONTACT_BEATS) {
        if (s->handlers.gap) s->handlers.gap(s->handlers.user, start_us, w->opening_us);
    } else if (w->opening_us) {
        note_trouble(w, w->opening_us);
        if (w->opening_us - start_us >= URGENT_PAUSE_US) give_alert(s, ECGEDGE_EPISODE_PAUSE, start_us);
        give_episode(s, ECGEDGE_EPISODE_PAUSE, start_us, w->opening_us);
    }
    w->opening_us = 0;
}

static void note_pause(ecgedge_state *s, int64_t end_us) {
    ecgedge_watch *w = &s->watch;
    note_trouble(w, end_us);
    if (end_us - w->since_us < URGENT_PAUSE_US || w->pause_alerted) return;
    w->pause_alerted = 1;
    give_alert(s, ECGEDGE_EPISODE_PAUSE, w->since_us);
}

/* Of a stretch without beats; returns whether it was a pause. It is `quiet` if nothing in it came near the size of the
 * beats at its ends. It ends `gently` at a beat, or at slight noise. If it was not even silent, it had beats that could
 * not be found. */
static int end_stretch(ecgedge_state *s, int64_t end_us, int quiet, int gently) {
    ecgedge_watch *w = &s->watch;
    const int is_long = end_us - w->since_us >= PAUSE_US, silent = is_silent(w, end_us);
    const int paused = w->pause_alerted || (is_long && quiet) || (silent && has_contact(w));
    void (*const unread)(void *, int64_t, int64_t) = silent ? s->handlers.gap : s->handlers.noise;
    if (is_long || !gently) end_opening(s);
    if (paused) {
        note_pause(s, end_us);
        give_episode(s, ECGEDGE_EPISODE_PAUSE, w->since_us, end_us);
    } else if (is_long) {
        w->contact = 0;
        if (silent && gently && w->since_us == microseconds(s->origin * SUBSAMPLES) && !w->after_beat && !w->dead) {
            w->opening_us = end_us;
        } else if (unread) {
            unread(s->handlers.user, w->since_us, end_us);
        }
    }
    w->still_s = w->p_waves_s = w->pause_alerted = w->dead = 0;
    return paused;
}
