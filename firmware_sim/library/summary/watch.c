/* What cannot wait for a window: pauses, VT and VF, noise, a lead that is off, and the alerts.
 * It takes each second as it begins, and then that second's beats. */

static void end_noise(ecgedge_state *s, int64_t end_us) {
    if (s->watch.in_noise && s->handlers.noise) s->handlers.noise(s->handlers.user, s->watch.noise_start_us, end_us);
    s->watch.in_noise = 0;
}

static void check_rate(ecgedge_state *s, ecgedge_streak *streak, uint8_t label, int64_t now_us) {
    if (!becomes_long(streak, now_us)) return;
    note_trouble(&s->watch, now_us);
    give_alert(s, label, streak->start_us);
}

static APART void watch_second(ecgedge_state *s, int64_t first) {
    ecgedge_watch *w = &s->watch;
    const int state = state_at(s, first);
    const int64_t start_us = microseconds(first * SUBSAMPLES);
    const int64_t end_us = microseconds((first + RATE_HZ < s->end ? first + RATE_HZ : s->end) * SUBSAMPLES);
    BEGIN(STAGE_STATES);
    const int jolted = is_loud(s, first) || touches_gap(s, first, RATE_HZ);
    w->spoilt = jolted || state == STATE_NOISE;
    if (state != STATE_NOISE) end_noise(s, start_us);
    if (has_lapsed(w, start_us)) end_vt(s);

    if (w->spoilt || state == STATE_VT_VF) {
        end_stretch(s, start_us, 0, w->spoilt && !jolted);
        w->since_us = end_us;
        w->after_beat = 0;
        if (!w->spoilt) extend_vt(s, start_us, end_us);
        /* A lead that comes off makes a transient. In an emergency, so do a fall and a shock. */
        if (w->grave || jolted || state == STATE_VT_VF) w->contact = w->grave ? CONTACT_BEATS : 0;
    } else if (is_still(state)) {
        w->still_s++;
        w->dead |= !w->grave && looks_dead(s, first);
        if (w->p_waves_s < CONTACT_P_S) w->p_waves_s = (uint8_t)(state == STATE_P_WAVES ? w->p_waves_s + 1 : 0);
        if (is_silent(w, end_us) && has_contact(w)) note_pause(s, end_us);
    }
    if (state == STATE_NOISE && !w->in_noise) w->in_noise = 1, w->noise_start_us = start_us;
    if (state == STATE_NOISE || (is_still(state) && !has_contact(w))) {
        for (int i = 0; i < RATE_HZ; i++) s->flags[AT(first + i)] |= UNREAD;
    }
    /* At under 30 bpm, the next beat may be long in coming. */
    if (w->after_beat && !w->pause_alerted) check_rate(s, &w->slow, ECGEDGE_EPISODE_BRADYCARDIA, start_us);
}

static void watch_beat(ecgedge_state *s, const ecgedge_beat *beat, const ecgedge_found *found) {
    ecgedge_watch *w = &s->watch;
    const int64_t time_us = beat->time_us;
    const int sure = found->score > SURE_SCORE;
    int32_t interval_us = beat->interval_us;
    if (!w->spoilt && found->state != STATE_VT_VF) {
        if (end_stretch(s, time_us, w->after_beat && interval_us, 1) && w->after_beat) {
            interval_us = saturate(time_us - w->since_us, URGENT_PAUSE_US);
        }
        w->since_us = time_us;
        w->after_beat = 1;
        /* Very small beats can vanish in the noise of a silence. */
        w->contact =
            (uint8_t)(level_at(s, found->position) >= CONTACT_UV ? lesser(w->contact + sure, CONTACT_BEATS) : 0);
        w->grave = (uint8_t)greater(w->grave - sure, 0);
        if (w->contact == CONTACT_BEATS) end_opening(s);
    }
    follow_v_beats(s, beat);

    /* VT and a long pause have their own alerts. */
    if (interval_us >= URGENT_PAUSE_US || w->vt_length_us == VT_VF_US) interval_us = 0;
    follow_streak(&w->slow, time_us, interval_us, URGENT_SLOW_US, 1);
    follow_streak(&w->fast, time_us, interval_us, URGENT_FAST_US, -1);
    check_rate(s, &w->slow, ECGEDGE_EPISODE_BRADYCARDIA, time_us);
    check_rate(s, &w->fast, ECGEDGE_EPISODE_TACHYCARDIA, time_us);
}

static void start_watch(ecgedge_state *s) {
    s->watch.since_us = microseconds(s->origin * SUBSAMPLES);
    s->watch.contact = 1; /* nothing has come off yet */
}

static void finish_watch(ecgedge_state *s) {
    const int64_t end_us = microseconds(s->end * SUBSAMPLES);
    end_noise(s, end_us);
    end_vt(s);
    end_stretch(s, end_us, 0, 0);
}
