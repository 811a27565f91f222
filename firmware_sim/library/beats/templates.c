/* The wearer's usual beat, over the last group of beats and over several.
 *
 * The short template follows a change of posture. The long one outlasts a ventricular run; it forgets a whole group
 * at a time, so that only each group's sum need be kept. Every row ends with its weight. */

/* The weighted sum, at one sample, of the waveforms from `first` to `stop`. */
static inline int32_t weighted_sum(const ecgedge_templates *t, int first, int stop, int sample) {
    int32_t sum = 0;
    for (int row = first; row < stop; row++) sum += t->waveforms[row][BEAT_LENGTH] * t->waveforms[row][sample];
    return sum;
}

/* The beat itself counts once, which gives the first beat a template. */
static APART void make_templates(const ecgedge_templates *t, const value *own, value *usual, value *lasting) {
    int32_t weight = 1, long_weight = 1;
    for (int row = 0; row < GROUP; row++) weight += t->waveforms[row][BEAT_LENGTH];
    for (int row = 0; row < t->slot; row++) long_weight += t->waveforms[row][BEAT_LENGTH];
    for (int row = 0; row < GROUPS; row++) long_weight += t->group_sums[row][BEAT_LENGTH];
    for (int i = 0; i < BEAT_LENGTH; i++) {
        int32_t sum = own[i] + weighted_sum(t, 0, t->slot, i);
        usual[i] = (value)((sum + weighted_sum(t, t->slot, GROUP, i)) / weight);
        UNROLLED for (int row = 0; row < GROUPS; row++) sum += t->group_sums[row][i];
        lasting[i] = (value)(sum / long_weight);
    }
}

static APART void remember(ecgedge_templates *t, const value *own, int32_t weight) {
    for (int i = 0; i < BEAT_LENGTH; i++) t->waveforms[t->slot][i] = (int8_t)own[i];
    t->waveforms[t->slot][BEAT_LENGTH] = (int8_t)weight;
    t->slot = (uint8_t)((t->slot + 1) % GROUP);
    if (t->slot) return;
    int16_t *const oldest = t->group_sums[t->group];
    for (int i = 0; i < BEAT_LENGTH; i++) oldest[i] = (int16_t)weighted_sum(t, 0, GROUP, i);
    oldest[BEAT_LENGTH] = 0;
    for (int row = 0; row < GROUP; row++) oldest[BEAT_LENGTH] += t->waveforms[row][BEAT_LENGTH];
    t->group = (uint8_t)((t->group + 1) % GROUPS);
}

static inline const int8_t *last_waveform(const ecgedge_templates *t) {
    return t->waveforms[(t->slot + GROUP - 1) % GROUP];
}

static int32_t qrs_distance(const value *own, const value *other) {
    int32_t total = 0;
    for (int i = QRS_FIRST; i < QRS_STOP; i++) total += absolute(own[i] - other[i]);
    return total / 16;
}

/* Slopes leave out the baseline, which is often larger than the P wave. */
static int32_t p_distance(const value *own, const value *other) {
    int32_t total = 0;
    for (int i = P_FIRST; i < P_STOP; i++) total += absolute(own[i + P_LAG] - own[i] - (other[i + P_LAG] - other[i]));
    return total / 4;
}

static int32_t p_size(const value *own) {
    int32_t total = 0;
    for (int i = P_FIRST; i < P_STOP; i++) total += absolute(own[i + P_LAG] - own[i]);
    return total / 4;
}
