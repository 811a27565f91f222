/* Whether the beats' spells add up to an episode of AF, of heart block, or an atrial run. Times are in subsamples. */

#define SECOND (RATE_HZ * SUBSAMPLES)

/* What is noted of a beat until it is decided. The last is for one in a ventricular run, or soon after it. */
enum { MARK_S = 1, MARK_Q = 2, MARK_IN_VT = 4, MARK_VENTRICULAR = 8 };

static inline uint16_t later(uint16_t since, uint16_t step) { return (uint16_t)lesser(since + step, UINT16_MAX); }

static void start_spells(ecgedge_spells *p) { p->since_af = p->since_block = UINT16_MAX; }

/* `step` is the time since the beat before. A brief spell of AF is an atrial run, and a ventricular run is none. */
static void follow_spell(ecgedge_spells *p, int spell, uint16_t step, int marks) {
    p->since_af = later(p->since_af, step);
    p->since_block = later(p->since_block, step);
    /* Beats in noise can only carry on an episode of AF. */
    const int in_af = p->af_length >= SHORTEST_AF_S * SECOND && p->since_af <= SPELL_BREAK_S * SECOND;
    if ((marks & MARK_Q) && !(in_af && spell == ECGEDGE_SPELL_AF)) spell = ECGEDGE_SPELL_NONE;
    if (spell == ECGEDGE_SPELL_AF) {
        p->af_length = p->since_af > SPELL_BREAK_S * SECOND ? 0 : later(p->af_length, p->since_af);
        p->has_af |= p->af_length >= SHORTEST_AF_S * SECOND;
        p->since_af = 0;
    }
    if (spell == ECGEDGE_SPELL_AV_BLOCK && p->may_be_block) {
        p->has_block |= p->since_block <= SPELL_BREAK_S * SECOND;
        p->since_block = 0;
    }
    const int atrial = !(marks & MARK_VENTRICULAR) && (spell == ECGEDGE_SPELL_AF || spell == ECGEDGE_SPELL_SVT);
    if (!atrial || step > SPELL_BREAK_S * SECOND) p->run_beats = p->early_beats = 0;
    if (!atrial) return;
    p->run_beats += p->run_beats < FEWEST_RUN_BEATS;
    p->early_beats += p->early_beats < FEWEST_EARLY_BEATS && ((marks & MARK_S) || spell == ECGEDGE_SPELL_AF);
    p->has_run |= p->run_beats == FEWEST_RUN_BEATS && p->early_beats == FEWEST_EARLY_BEATS;
}

/* A T wave can pass for a blocked P wave, so the last readable window must agree that something is amiss. */
static void heed_window(ecgedge_spells *p, int rhythm) {
    if (rhythm != ECGEDGE_RHYTHM_UNREADABLE) p->may_be_block = rhythm != ECGEDGE_RHYTHM_NORMAL;
}

static void heed_spells(const ecgedge_spells *p, ecgedge_window *verdict) {
    const int other = p->has_block || (p->has_run && verdict->rhythm == ECGEDGE_RHYTHM_NORMAL);
    if (other && verdict->rhythm != ECGEDGE_RHYTHM_AF) verdict->rhythm = ECGEDGE_RHYTHM_OTHER;
    if (p->has_af) verdict->rhythm = ECGEDGE_RHYTHM_AF;
}
