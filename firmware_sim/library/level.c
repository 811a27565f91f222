/* The typical QRS size of each second: a rank among the peaks of the last ones. */
static APART void close_level(ecgedge_state *s, int64_t newest) {
    int16_t ranked[ECGEDGE_LEVEL_SECONDS];
    int count = 0;
    for (int i = ECGEDGE_LEVEL_SECONDS - 1; i > 0; i--) s->peaks[i] = s->peaks[i - 1];
    s->peaks[0] = s->peak;
    s->peak = 0;
    const int32_t limit = greater(ARTEFACT_RATIO * greater(s->peaks[0], s->peaks[1]), ARTEFACT_UV);
    for (int i = 0; i < ECGEDGE_LEVEL_SECONDS; i++) {
        if (s->peaks[i] == 0 || s->peaks[i] > limit) continue;
        int at = count++;
        for (; at > 0 && ranked[at - 1] < s->peaks[i]; at--) ranked[at] = ranked[at - 1];
        ranked[at] = s->peaks[i];
    }
    s->levels[LEVEL_OF(newest)] = count ? ranked[count * 3 / 8] : 0;
}
