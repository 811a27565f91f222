/* The classifier's input: a beat beside the wearer's usual beat, and its timing among its neighbours. */

typedef struct {
    int16_t recent, p_size, long_mismatch, rate_change; /* later stages use these too */
    int8_t qrs[QRS_STOP - QRS_FIRST], features[SHARED_FEATURES];
} description;

/* Whether an interval and the one before it are both known, and whether they are also alike. */
static inline int is_paired(const int16_t *log) { return log[0] && log[1]; }
static inline int is_steady(const int16_t *log) { return is_paired(log) && absolute(log[0] - log[1]) <= STEADY_CHANGE; }

/* The mean known interval of the last beats. */
static int32_t mean_log(const int16_t *past, int beats, int32_t otherwise) {
    int32_t total = 0, count = 0;
    for (int i = 0; i < beats; i++) total += past[i], count += past[i] > 0;
    return mean_or(total, count, otherwise);
}

/* How much longer an earlier interval is; 0 if it is unknown. */
static int32_t longer(int32_t earlier, int32_t log) { return earlier ? 2 * (earlier - log) : 0; }

/* In bigeminy or trigeminy one of the last few intervals is like this one, so the least change stays small. */
static void note_changes(const int16_t *past, int32_t log, ecgedge_note *note) {
    if (!log || !*past) return;
    note->change = (uint8_t)lesser(absolute(log - *past), LARGEST_CHANGE);
    note->least_change = LARGEST_PATTERNLESS_CHANGE;
    for (int i = 0; i < PATTERN_BEATS; i++) {
        note->least_change = (uint8_t)lesser(note->least_change, absolute(log - past[i]));
    }
}

static void add_to_past(ecgedge_describer *d, int32_t log, const ecgedge_note *note) {
    for (int i = LONG_BEATS; i > 0; i--) d->logs[i] = d->logs[i - 1];
    for (int i = USUAL_BEATS - 1; i > 0; i--) d->notes[i] = d->notes[i - 1];
    d->logs[0] = (int16_t)log;
    d->notes[0] = *note;
    d->seen = (uint8_t)lesser(d->seen + 1, USUAL_BEATS);
}

/* Of the oldest waiting beat. The signal is the beat and its two templates, turned upright. */
static APART void describe(ecgedge_state *s, description *described) {
    ecgedge_describer *d = &s->describer;
    const int16_t *past = d->logs;
    const ecgedge_found *beat = s->segmenter.waiting, *after = beat + 1;
    const int arrived = s->segmenter.count > 1 && after->position - beat->position <= NEXT_BEAT_WAIT && after->interval;
    const int interrupted = touches_gap(s, beat->position, NEXT_BEAT_WAIT) || beat->position + NEXT_BEAT_WAIT > s->end;

    const int32_t log = log_of(beat->interval), guess = log ? log : arrived ? log_of(after->interval) : RESTING;
    const int32_t recent = mean_log(past, RECENT_BEATS, guess), long_term = mean_log(past, LONG_BEATS, guess);
    const int32_t filled = log ? log : recent;
    /* A next beat that did not come within the wait is at least that late. */
    const int32_t next_log = arrived ? log_of(after->interval) : interrupted ? recent : greater(recent, WAIT);
    ecgedge_note now = {0};
    note_changes(past, log, &now);

    value *const own = scratch(s, CLASSIFIER.spare), *const usual = own + BEAT_LENGTH;
    value *const lasting = usual + BEAT_LENGTH, *const previous = lasting + BEAT_LENGTH;
    value *const following = previous + BEAT_LENGTH;
    cut_waveform(s, beat, own);
    cut_waveform(s, arrived ? after : beat, following);
    make_templates(&s->templates, own, usual, lasting);
    const int8_t *const last = last_waveform(&s->templates);
    for (int i = 0; i < BEAT_LENGTH; i++) previous[i] = log ? last[i] : own[i];
    now.mismatch = (int16_t)qrs_distance(own, usual);
    now.p_mismatch = (int16_t)p_distance(own, usual);
    described->recent = (int16_t)recent;
    described->p_size = (int16_t)p_size(own);

    int32_t changes = 0, steadies = 0, pairs = 0, mismatches = 0, p_mismatches = 0, patternless = 0;
    for (int i = 0; i < USUAL_BEATS; i++) {
        changes += d->notes[i].change;
        steadies += is_steady(past + i);
        pairs += is_paired(past + i);
        mismatches += d->notes[i].mismatch;
        p_mismatches += d->notes[i].p_mismatch;
        patternless += d->notes[i].least_change;
    }
    int32_t steady_total = 0, long_steadies = 0, long_count = 0, longest = INT32_MIN, shortest = INT32_MAX;
    for (int i = 0; i < LONG_BEATS; i++) {
        if (is_steady(past + i)) steady_total += past[i], long_steadies++;
        long_count += past[i] > 0;
    }
    for (int i = 0; i < RECENT_BEATS; i++) {
        longest = greater(longest, longer(past[i], filled));
        shortest = lesser(shortest, longer(past[i], filled));
    }
    /* A beat inside a run is not early against its neighbours, so look back to where the run began. */
    int length = 0;
    while (length < LONGEST_RUN && longer(past[length], filled) <= RUN_SLOWER) length++;
    const int in_run = length < LONGEST_RUN;

    const beat_features wide = {{
        .interval_vs_recent = 2 * (filled - recent),
        .interval_vs_long_term = 2 * (filled - long_term),
        .interval_vs_steady = 2 * (filled - mean_or(steady_total, long_steadies, long_term)),
        .next_interval_vs_recent = 2 * (next_log - recent),
        .next_beat_awaited = 32 * !arrived,
        .interval_1_before_vs_recent = longer(past[0], recent),
        .interval_2_before_vs_recent = longer(past[1], recent),
        .interval_3_before_vs_recent = longer(past[2], recent),
        .interval = filled - RESTING,
        .recent_interval = recent - RESTING,
        .irregularity = mean_or(4 * changes, pairs, 0),
        .steady_share = mean_or(64 * steadies, pairs, 0),
        .history = 4 * d->seen,
        .template_mismatch = now.mismatch,
        .long_template_mismatch = qrs_distance(own, lasting),
        .usual_mismatch = mean_or(mismatches, d->seen, 0),
        .previous_mismatch = qrs_distance(own, previous),
        .next_mismatch = qrs_distance(own, following),
        .interval_known = log ? 32 : 0,
        .longest_of_8 = longest,
        .shortest_of_8 = shortest,
        .run_length = in_run ? 4 * (length + 1) : 0,
        .run_first_interval = in_run && length ? longer(past[length - 1], filled) : 0,
        .interval_1_before_run = in_run ? longer(past[length], filled) : 0,
        .interval_2_before_run = in_run ? longer(past[length + 1], filled) : 0,
        .interval_3_before_run = in_run ? longer(past[length + 2], filled) : 0,
        .p_mismatch = now.p_mismatch,
        .long_p_mismatch = p_distance(own, lasting),
        .usual_p_mismatch = mean_or(p_mismatches, d->seen, 0),
        .previous_p_mismatch = p_distance(own, previous),
        .next_p_mismatch = p_distance(own, following),
        .p_size = described->p_size,
        .template_p_size = p_size(usual),
        .long_template_p_size = p_size(lasting),
        .long_steady_share = mean_or(64 * long_steadies, long_count, 0),
        .patternless_irregularity = mean_or(12 * patternless, pairs, 0),
    }};
    put_features(wide.all, COUNT(wide.all), scratch(s, CLASSIFIER.features.at));
    for (int i = 0; i < SHARED_FEATURES; i++) described->features[i] = (int8_t)scratch(s, CLASSIFIER.features.at)[i];
    described->long_mismatch = feature(wide.named.long_template_mismatch);
    described->rate_change = (int16_t)wide.named.interval_vs_long_term;
    for (int i = QRS_FIRST; i < QRS_STOP; i++) described->qrs[i - QRS_FIRST] = (int8_t)own[i];
    value *signal = scratch(s, CLASSIFIER.signal.at);
    const int32_t polarity = beat->polarity;
    for (int i = 0; i < BEAT_LENGTH; i++) {
        *signal++ = (value)(polarity * own[i]);
        *signal++ = (value)(polarity * usual[i]);
        *signal++ = (value)(polarity * lasting[i]);
    }
    /* Early beats hardly count towards a template, so it stays a normal beat in bigeminy. It outlasts any noise,
     * and any VT. */
    if (beat->state == STATE_ECG) remember(&s->templates, own, filled > recent - EARLY ? ON_TIME_WEIGHT : 1);
    add_to_past(d, log, &now);
}
