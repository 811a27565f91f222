/* The classifier's input: a beat beside the wearer's usual beat, and its timing among its neighbours. */

#define LENGTH ECGEDGE_BEAT_LENGTH

typedef struct {
    int8_t features[CLASSIFIER_FEATURES];
    int32_t recent, p_size; /* the window model uses these too */
} description;

/* `other` may be NULL, for the size of the beat's own P wave. */
static int32_t p_distance(const value *beat, const value *other) {
    int32_t total = 0;
    for (int i = P_FIRST; i < P_STOP; i++)
        total += absolute(beat[i + P_LAG] - beat[i] - (other ? other[i + P_LAG] - other[i] : 0));
    return total / 4;
}

static int32_t qrs_distance(const value *beat, const value *other) {
    int32_t total = 0;
    for (int i = QRS_FIRST; i < QRS_STOP; i++) total += absolute(beat[i] - other[i]);
    return total / 16;
}

/* The beat itself counts once, which gives the first beat a template. */
static void make_templates(const ecgedge_describer *d, const value *beat, value *usual, value *lasting) {
    int32_t weight = 1, long_weight = 1;
    for (int row = 0; row < ECGEDGE_GROUP; row++) weight += d->waveforms[row][LENGTH];
    for (int row = 0; row < ECGEDGE_GROUPS; row++) long_weight += d->group_sums[row][LENGTH];
    for (int i = 0; i < LENGTH; i++) {
        int32_t sum = beat[i], long_sum = beat[i];
        for (int row = 0; row < ECGEDGE_GROUP; row++) sum += d->waveforms[row][LENGTH] * d->waveforms[row][i];
        for (int row = 0; row < ECGEDGE_GROUPS; row++) long_sum += d->group_sums[row][i];
        usual[i] = (value)(sum / weight);
        lasting[i] = (value)(long_sum / long_weight);
    }
}

static void remember(ecgedge_describer *d, const value *beat, int32_t weight, const ecgedge_past *past) {
    for (int i = 0; i <= LENGTH; i++) {
        d->waveforms[d->slot][i] = (int8_t)(i < LENGTH ? beat[i] : weight);
        d->group_sums[d->group][i] = (int16_t)(d->group_sums[d->group][i] + weight * (i < LENGTH ? beat[i] : 1));
    }
    d->slot = (uint8_t)((d->slot + 1) % ECGEDGE_GROUP);
    if (!d->slot) {
        d->group = (uint8_t)((d->group + 1) % ECGEDGE_GROUPS);
        clear(d->group_sums[d->group], sizeof d->group_sums[0]);
    }
    for (int i = ECGEDGE_LONG_BEATS - 1; i > 0; i--) d->past[i] = d->past[i - 1];
    d->past[0] = *past;
    d->seen = (uint8_t)lesser(d->seen + 1, USUAL_BEATS);
}

/* The mean known interval of the last beats, or the mean steady one. */
static int32_t mean_log(const ecgedge_past *past, int beats, int only_steady, int32_t otherwise) {
    int32_t total = 0, count = 0;
    for (int i = 0; i < beats; i++) {
        if (only_steady ? past[i].steady : past[i].log > 0) {
            total += past[i].log;
            count++;
        }
    }
    return mean_or(total, count, otherwise);
}

static inline int32_t longer_than(const ecgedge_past *past, int32_t log) {
    return past->log ? 2 * (past->log - log) : 0;
}

static APART void describe(ecgedge_state *s, description *described) {
    ecgedge_describer *d = &s->describer;
    const ecgedge_past *past = d->past;
    const ecgedge_found *beat = &s->segmenter.waiting[0], *next = beat + 1;
    const int arrived =
        s->segmenter.count > 1 && next->position - beat->position <= NEXT_BEAT_WAIT && next->interval > 0;
    const int interrupted = touches_gap(s, beat->position, NEXT_BEAT_WAIT) || beat->position + NEXT_BEAT_WAIT > s->end;

    const int32_t log = log_of(beat->interval), guess = log ? log : arrived ? log_of(next->interval) : RESTING;
    const int32_t recent = mean_log(past, RECENT_BEATS, 0, guess),
                  long_term = mean_log(past, ECGEDGE_LONG_BEATS, 0, guess);
    const int32_t filled = log ? log : recent;
    const int32_t next_log = arrived ? log_of(next->interval) : interrupted ? recent : greater(recent, WAIT);
    ecgedge_past now = {(int16_t)log, 0, 0, 0, 0, log && past[0].log, 0};
    if (now.paired) {
        now.change = (uint8_t)lesser(absolute(log - past[0].log), 32);
        now.steady = now.change <= 4;
        now.least_change = 16;
        for (int i = 0; i < 4; i++) now.least_change = (uint8_t)lesser(now.least_change, absolute(log - past[i].log));
    }

    value *const own = s->scratch.values[1], *const usual = own + LENGTH, *const lasting = usual + LENGTH;
    value *const previous = lasting + LENGTH, *const following = previous + LENGTH;
    cut_waveform(s, beat, own);
    cut_waveform(s, arrived ? next : beat, following);
    make_templates(d, own, usual, lasting);
    for (int i = 0; i < LENGTH; i++)
        previous[i] = log ? d->waveforms[(d->slot + ECGEDGE_GROUP - 1) % ECGEDGE_GROUP][i] : own[i];
    now.mismatch = (int16_t)qrs_distance(own, usual);
    now.p_mismatch = (int16_t)p_distance(own, usual);

    int32_t changes = 0, steadies = 0, pairs = 0, mismatches = 0, p_mismatches = 0, patternless = 0;
    for (int i = 0; i < USUAL_BEATS; i++) {
        changes += past[i].change;
        steadies += past[i].steady;
        pairs += past[i].paired;
        mismatches += past[i].mismatch;
        p_mismatches += past[i].p_mismatch;
        patternless += past[i].least_change;
    }
    int32_t long_steadies = 0, long_count = 0, longest = INT32_MIN, shortest = INT32_MAX, run_length = 0;
    for (int i = 0; i < ECGEDGE_LONG_BEATS; i++) {
        long_steadies += past[i].steady;
        long_count += past[i].log > 0;
    }
    for (int i = 0; i < 8; i++) {
        longest = greater(longest, longer_than(past + i, filled));
        shortest = lesser(shortest, longer_than(past + i, filled));
    }
    while (run_length < LONGEST_RUN && longer_than(past + run_length, filled) <= 24) run_length++;
    const int in_run = run_length < LONGEST_RUN;

    described->recent = recent;
    described->p_size = p_distance(own, NULL);
    const int32_t wide[CLASSIFIER_FEATURES] = {
        2 * (filled - recent),
        2 * (filled - long_term),
        2 * (filled - mean_log(past, ECGEDGE_LONG_BEATS, 1, long_term)),
        2 * (next_log - recent),
        32 * !arrived,
        longer_than(past, recent),
        longer_than(past + 1, recent),
        longer_than(past + 2, recent),
        filled - RESTING,
        recent - RESTING,
        mean_or(4 * changes, pairs, 0),
        mean_or(64 * steadies, pairs, 0),
        4 * d->seen,
        now.mismatch,
        qrs_distance(own, lasting),
        mean_or(mismatches, d->seen, 0),
        qrs_distance(own, previous),
        qrs_distance(own, following),
        32 * (log > 0),
        longest,
        shortest,
        in_run ? 4 * (run_length + 1) : 0,
        in_run && run_length ? longer_than(past + run_length - 1, filled) : 0,
        in_run ? longer_than(past + run_length, filled) : 0,
        in_run ? longer_than(past + run_length + 1, filled) : 0,
        in_run ? longer_than(past + run_length + 2, filled) : 0,
        now.p_mismatch,
        p_distance(own, lasting),
        mean_or(p_mismatches, d->seen, 0),
        p_distance(own, previous),
        p_distance(own, following),
        described->p_size,
        p_distance(usual, NULL),
        p_distance(lasting, NULL),
        mean_or(64 * long_steadies, long_count, 0),
        mean_or(12 * patternless, pairs, 0),
    };
    to_features(wide, CLASSIFIER_FEATURES, described->features);
    value *signal = input_of(s, &CLASSIFIER);
    for (int i = 0; i < LENGTH; i++) {
        for (int shape = 0; shape < BEAT_CHANNELS; shape++)
            *signal++ = (value)(beat->polarity * own[shape * LENGTH + i]);
    }
    /* Early beats hardly count towards the template, so it stays a normal beat in bigeminy. */
    remember(d, own, filled > recent - 8 ? 8 : 1, &now);
}
