/* The detector decides which candidates are beats, and the referee settles those that it doubts. */

#define SCORE_OF(position) ((uint32_t)(position) % SCORES)

/* How far the logit of `beat` lies above that of `noise`. */
static int16_t score_from(const value *logits) { return (int16_t)(logits[1] - logits[0]); }

/* The candidate is turned so that its peak points up: polarity changes nothing. */
static APART void score_candidate(ecgedge_state *s, int64_t position) {
    const int32_t level = s->qrs[AT(position)] < 0 ? -level_at(s, position) : level_at(s, position);
    BEGIN(STAGE_DETECTOR_INPUT);
    compand(s->qrs, position - CANDIDATE_BEFORE, CANDIDATE_BEFORE + CANDIDATE_AFTER, 0, level,
            scratch(s, DETECTOR.signal.at));
    int16_t score = score_from(run(s, &DETECTOR));
    s->detector.first_scores[SCORE_OF(position)] = (uint8_t)greater(score, 0);
    if (absolute(score) < DOUBT) {
        BEGIN(STAGE_REFEREE_INPUT);
        referee_input(s, position, score);
        score = score_from(run(s, &REFEREE));
    }
    s->detector.final_scores[SCORE_OF(position)] = (uint8_t)greater(score, 0);
}

/* Whether it is above zero, with no stronger one within the refractory period. The earlier wins a tie. */
static inline int wins(const uint8_t *scores, int64_t position) {
    const int score = scores[SCORE_OF(position)];
    for (int lag = 1; score > 0 && lag < REFRACTORY; lag++) {
        if (scores[SCORE_OF(position - lag)] >= score || scores[SCORE_OF(position + lag)] > score) return 0;
    }
    return score > 0;
}

/* The referee's anchors are the beats that the detector alone would give, so no decision waits for an earlier one. */
static void detect(ecgedge_state *s, int64_t searched) {
    ecgedge_detector *d = &s->detector;
    const int64_t decided = searched - REFRACTORY;
    if (wins(d->first_scores, decided)) add_anchor(s, decided, d->first_scores[SCORE_OF(decided)]);
    if (wins(d->final_scores, decided)) {
        BEGIN(STAGE_SEGMENTATION);
        add_beat(s, decided, d->final_scores[SCORE_OF(decided)]);
    }
    d->first_scores[SCORE_OF(searched)] = d->final_scores[SCORE_OF(searched)] = 0;
    /* On mains hum, the filters start with a spike, so the first samples have no candidates. */
    const int proposed = (s->flags[AT(searched)] & (CANDIDATE | IN_GAP)) == CANDIDATE;
    if (proposed && searched >= s->origin + SETTLING && searched < s->end) score_candidate(s, searched);
}
