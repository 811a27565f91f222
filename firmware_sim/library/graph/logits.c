/* From logits to decisions and probabilities. EXP_TABLE[n] is the odds of a logit n steps below another. */

/* A decision is the largest logit; the first label wins a tie. */
static int largest(const value *logits, int count) {
    int best = 0;
    for (int i = 1; i < count; i++) best = logits[i] > logits[best] ? i : best;
    return best;
}

static uint16_t softmax(const value *logits, int count, int label) {
    const int32_t top = logits[largest(logits, count)];
    uint64_t total = 0;
    for (int i = 0; i < count; i++) total += EXP_TABLE[top - logits[i]];
    return rounded_ratio(EXP_TABLE[top - logits[label]] * ECGEDGE_CERTAIN, total);
}

static uint16_t sigmoid(value logit) {
    const value against_zero[] = {logit, 0};
    return softmax(against_zero, COUNT(against_zero), 0);
}
