/* What the watch gives. */

static void give_alert(ecgedge_state *s, uint8_t label, int64_t start_us) {
    s->watch.found = 1;
    if (s->handlers.alert) s->handlers.alert(s->handlers.user, label, start_us);
}

static void give_episode(ecgedge_state *s, uint8_t label, int64_t start_us, int64_t end_us) {
    const ecgedge_episode episode = {start_us, end_us, label};
    s->watch.found = 1;
    if (s->handlers.episode) s->handlers.episode(s->handlers.user, &episode);
}

/* The windows that reach back before then are not normal, and noise no longer means a lead that is off. */
static void note_trouble(ecgedge_watch *w, int64_t end_us) {
    w->grave = CONTACT_BEATS;
    if (end_us > w->troubled_us) w->troubled_us = end_us;
}
