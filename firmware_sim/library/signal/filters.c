/* ADC counts at the sensor's rate to whole microvolts at RATE_HZ. Between them, values are in 1/256 uV.
 *
 * LOWPASS takes out mains and whatever would alias. Its output is resampled by linear interpolation. ECG_HIGHPASS then
 * takes out the baseline's wander, which gives `ecg`, and QRS_HIGHPASS most of the P and T waves, which gives `qrs`. */

#define FINE_LIMIT (1 << 28)
#define WHOLE_STEP ((int64_t)1 << 32)

/* Direct form I. What rounding drops is carried to the next sample: a pole near one would amplify it. */
static inline int32_t filter(ecgedge_filter *f, const int32_t *c, int32_t in) {
    const int64_t sum = f->residue + (int64_t)c[0] * in + (int64_t)c[1] * f->in[0] + (int64_t)c[2] * f->in[1] +
                        (int64_t)c[3] * f->out[0] + (int64_t)c[4] * f->out[1];
    const int32_t out = (int32_t)(sum >> FILTER_BITS);
    f->residue = (int32_t)(sum & ((1 << FILTER_BITS) - 1));
    f->in[1] = f->in[0];
    f->in[0] = in;
    f->out[1] = f->out[0];
    f->out[0] = out;
    return out;
}

static inline int16_t whole_microvolts(int32_t fine) {
    return (int16_t)clamp((fine + (1 << (FINE_BITS - 1))) >> FINE_BITS, -LIMIT_UV, LIMIT_UV);
}

static void advance(ecgedge_state *s, int16_t ecg, int16_t qrs, uint8_t flags);

static void split_bands(ecgedge_state *s, int32_t fine, uint8_t flags) {
    const int32_t ecg = filter(&s->conditioner.ecg_highpass, ECG_HIGHPASS, clamp(fine, -FINE_LIMIT, FINE_LIMIT));
    advance(s, whole_microvolts(ecg), whole_microvolts(filter(&s->conditioner.qrs_highpass, QRS_HIGHPASS, ecg)), flags);
}

/* Over missing samples the level is held, and the signal resumes from it, so that no step rings in the filters. */
static inline void condition(ecgedge_state *s, int32_t sample, int present) {
    ecgedge_conditioner *c = &s->conditioner;
    if (present && !c->joined) c->offset = (int64_t)sample - c->held;
    if (present) c->held = saturate(sample - c->offset, INT32_MAX);
    c->joined = (uint8_t)present;
    const int32_t before = c->filtered;
    int32_t fine = saturate((int64_t)c->held * COUNT_MULTIPLIER >> COUNT_BITS, FINE_LIMIT);
    for (int i = 0; i < LOWPASS_SECTIONS; i++) fine = filter(&c->lowpass[i], LOWPASS[i], fine);
    c->filtered = fine;
    /* The phase is how far past the sample before this one the next internal sample lies. */
    for (; c->phase < WHOLE_STEP; c->phase += RESAMPLING_STEP) {
        const uint8_t flags = !present ? MISSING : c->has_picked && sample == c->picked ? CONSTANT : 0;
        c->picked = sample;
        c->has_picked = (uint8_t)present;
        split_bands(s, before + (int32_t)(((int64_t)fine - before) * (c->phase >> 2) >> 30), flags);
    }
    c->phase -= WHOLE_STEP;
}
