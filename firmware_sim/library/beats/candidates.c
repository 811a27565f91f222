/* The search of NeuroKit2's ecg_findpeaks on |qrs|, sample by sample. It is tuned to miss almost nothing.
 *
 * A sample is steep where the slope, summed over SMOOTH samples, is over STEEP times its own mean over AVERAGE samples.
 * Each stretch of steep samples gives one candidate: its most prominent peak. */

static inline int32_t rectified(const ecgedge_state *s, int64_t position) { return absolute(s->qrs[AT(position)]); }

static ALWAYS_INLINE int32_t slope_at(const ecgedge_state *s, int64_t position) {
    return absolute(rectified(s, position + 1) - rectified(s, position - 1));
}

/* By how much a sum of SMOOTH slopes grows as it moves on to end at `position`. */
static ALWAYS_INLINE int32_t slope_change(const ecgedge_state *s, int64_t position) {
    return slope_at(s, position) - slope_at(s, position - SMOOTH);
}

/* The lowest point on the way from a peak to the first higher sample, or to the edge of the stretch. */
static int32_t base_of(const ecgedge_state *s, int64_t start, int length, int peak, int direction) {
    const int32_t height = rectified(s, start + peak);
    int32_t lowest = height;
    for (int i = peak; i >= 0 && i < length && rectified(s, start + i) <= height; i += direction) {
        lowest = lesser(lowest, rectified(s, start + i));
    }
    return lowest;
}

/* As scipy's find_peaks: a flat top peaks in its middle, and the first of two equal prominences wins. */
static APART void pick_candidate(ecgedge_state *s, int64_t start, int length) {
    int32_t best = 0, best_peak = 0;
    for (int i = 1; i < length - 1; i++) {
        const int32_t height = rectified(s, start + i);
        int after = i + 1;
        if (rectified(s, start + i - 1) >= height) continue;
        while (after < length - 1 && rectified(s, start + after) == height) after++;
        if (rectified(s, start + after) >= height) continue;
        const int peak = (i + after - 1) / 2;
        const int32_t prominence =
            height - greater(base_of(s, start, length, peak, -1), base_of(s, start, length, peak, 1));
        if (prominence > best) {
            best = prominence;
            best_peak = peak;
        }
    }
    if (best) s->flags[AT(start + best_peak)] |= CANDIDATE;
}

static void find_candidates(ecgedge_state *s, int64_t newest) {
    ecgedge_detector *d = &s->detector;
    const int64_t middle = newest - 1 - SMOOTH / 2 - AVERAGE / 2;
    d->entering += slope_change(s, newest - 1);
    d->leaving += slope_change(s, newest - 1 - AVERAGE);
    d->slope += slope_change(s, newest - 1 - AVERAGE / 2);
    d->average += d->entering - d->leaving;
    const uint8_t steep = (int64_t)d->slope * (AVERAGE * STEEP_DENOMINATOR) > (int64_t)d->average * STEEP_NUMERATOR;
    if (steep && !s->in_region) d->region_start = middle - 1;
    if (!steep && s->in_region && newest - d->region_start < RING) {
        pick_candidate(s, d->region_start, (int)(middle - 1 - d->region_start));
    }
    s->in_region = steep;
}
