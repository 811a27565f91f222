/* Stretches with nothing to read: missing, constant, clipped or overloaded. */

/* A dropout or a rail cuts into the signal. A very clean baseline fades to a constant and out of it. */
static APART int is_dead_run(const ecgedge_state *s, int64_t start) {
    int length = 0, flags = 0;
    while (length < CONSTANT_RUN && (s->flags[AT(start + length)] & STILL)) flags |= s->flags[AT(start + length++)];
    if (length >= ((flags & MISSING) ? MISSING_RUN : CONSTANT_RUN)) return 1;
    if (length < ABRUPT_RUN) return 0;
    const int32_t edge = greater(loudest(s->qrs, start - 1, EDGE + 1), loudest(s->qrs, start + length, EDGE));
    return ABRUPT_SHARE * edge > plain_level_at(s, start);
}

/* `position` is a second behind the newest sample: by then a run's length and its second's level are known.
 * A gap is widened by MARGIN on both sides, where the filters ring. */
static void mark_gaps(ecgedge_state *s, int64_t position) {
    const int32_t size = absolute(s->ecg[AT(position)]);
    if (!(s->flags[AT(position)] & STILL)) {
        s->dead = 0;
    } else if (!(s->flags[AT(position - 1)] & STILL)) {
        s->dead = (uint8_t)is_dead_run(s, position);
    }
    if (s->dead || (size > OVERLOAD_LOWEST_UV &&
                    size > lesser(OVERLOAD_LEVELS * plain_level_at(s, position), OVERLOAD_HIGHEST_UV))) {
        for (int i = -MARGIN; i <= MARGIN; i++) s->flags[AT(position + i)] |= IN_GAP;
    }
}

static int touches_gap(const ecgedge_state *s, int64_t first, int length) {
    int flags = 0;
    for (int i = 0; i < length; i++) flags |= s->flags[AT(first + i)];
    return flags & IN_GAP;
}

/* The event leaves out the margins. */
static APART void report_gap(ecgedge_state *s, int64_t stop) {
    const int64_t start = s->gap_start + MARGIN, end = stop - MARGIN < s->end ? stop - MARGIN : s->end;
    if (s->handlers.gap && start < s->end) {
        s->handlers.gap(s->handlers.user, microseconds(start * SUBSAMPLES), microseconds(end * SUBSAMPLES));
    }
}

/* Called for each position as it becomes final. */
static void follow_gaps(ecgedge_state *s, int64_t position) {
    const uint8_t in_gap = s->flags[AT(position)] & IN_GAP;
    if (in_gap) {
        if (!s->in_gap) s->gap_start = position;
        s->last_gap = position;
    } else {
        if (s->in_gap) report_gap(s, position);
        s->windows.live += position >= s->origin && !(s->flags[AT(position)] & UNREAD);
    }
    s->in_gap = in_gap;
}

static void finish_gaps(ecgedge_state *s) {
    int64_t stop = s->end;
    while (stop < s->end + MARGIN && (s->flags[AT(stop)] & IN_GAP)) stop++;
    if (s->in_gap) report_gap(s, stop);
}
