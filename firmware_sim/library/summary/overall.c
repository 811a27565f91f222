/* The rhythm of a recording that is too long for one pool. */

static void add_to_overall(ecgedge_overall *overall, const ecgedge_window *window) {
    if (!window->heart_rate_dbpm) return;
    overall->readable++;
    overall->normal += window->rhythm == ECGEDGE_RHYTHM_NORMAL;
    overall->rate_sum_dbpm += window->heart_rate_dbpm;
}

/* Before the spells are heeded. */
static void judge_overall(const ecgedge_overall *overall, int has_af, ecgedge_window *verdict) {
    verdict->rhythm = ECGEDGE_RHYTHM_UNREADABLE;
    if (overall->readable < (has_af ? 1 : FEWEST_READABLE_WINDOWS)) return;
    verdict->rhythm = 2 * overall->normal > overall->readable ? ECGEDGE_RHYTHM_NORMAL : ECGEDGE_RHYTHM_OTHER;
    verdict->heart_rate_dbpm = rounded_ratio(overall->rate_sum_dbpm, overall->readable);
}
