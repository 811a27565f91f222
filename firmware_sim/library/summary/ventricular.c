/* Seconds of VT or VF, and fast runs of V beats, joined into episodes. */

/* Noise can look like VF for some seconds. */
static int is_troubling(const ecgedge_watch *w) {
    return w->vt_length_us >= (w->amid_noise ? VT_VF_US : TROUBLING_VT_US);
}

static int has_lapsed(const ecgedge_watch *w, int64_t now_us) {
    return now_us - w->vt_end_us > (w->vt_length_us == VT_VF_US ? VT_VF_BREAK_US : VT_BREAK_US);
}

/* Its length leaves out its breaks. */
static void extend_vt(ecgedge_state *s, int64_t start_us, int64_t end_us) {
    ecgedge_watch *w = &s->watch;
    const int32_t before_us = w->vt_length_us;
    if (!before_us) w->vt_start_us = w->vt_end_us = start_us, w->amid_noise = !w->contact;
    if (start_us < w->vt_start_us) w->vt_start_us = start_us;
    if (end_us > w->vt_end_us) {
        w->vt_length_us = saturate(before_us + end_us - (start_us > w->vt_end_us ? start_us : w->vt_end_us), VT_VF_US);
        w->vt_end_us = end_us;
    }
    if (is_troubling(w)) note_trouble(w, w->vt_end_us);
    if (before_us < VT_VF_US && w->vt_length_us == VT_VF_US) give_alert(s, ECGEDGE_EPISODE_VT_VF, w->vt_start_us);
}

/* A short one is a ventricular run. Mostly its beats show that, but fibrillation need have none. */
static void end_vt(ecgedge_state *s) {
    ecgedge_watch *w = &s->watch;
    if (w->vt_length_us == VT_VF_US) {
        give_episode(s, ECGEDGE_EPISODE_VT_VF, w->vt_start_us, w->vt_end_us);
    } else if (is_troubling(w) && !w->had_run) {
        give_episode(s, ECGEDGE_EPISODE_VENTRICULAR_RUN, w->vt_start_us, w->vt_end_us);
    }
    w->vt_length_us = w->had_run = 0;
}

/* V beats at over 100 bpm are VT too, where it is too slow for the sentinel to tell. Short runs do not add up. */
static void follow_v_beats(ecgedge_state *s, const ecgedge_beat *beat) {
    ecgedge_watch *w = &s->watch;
    w->v_beats = (uint8_t)(beat->label != ECGEDGE_BEAT_V ? 0
                           : beat->interval_us           ? lesser(w->v_beats + 1, RUN_BEATS)
                                                         : 1);
    if (w->v_beats <= 1 || beat->interval_us >= VT_INTERVAL_US) {
        w->run_start_us = beat->time_us;
    } else if (beat->time_us - w->run_start_us >= TROUBLING_VT_US) {
        extend_vt(s, w->run_start_us, beat->time_us);
    }
    w->had_run |= w->v_beats == RUN_BEATS && w->vt_length_us;
}
