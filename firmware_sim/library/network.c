/* Where a graph's `signal` goes before it runs. */
static value *input_of(ecgedge_state *s, const graph *g) { return s->scratch.values[0] + g->layers[0].carried; }

/* The result lies in the scratch memory, until the next graph is given its input. */
static const value *run(ecgedge_state *s, const graph *g, const int8_t *features) {
    value *in = s->scratch.values[0], *out = s->scratch.values[1];
    int8_t *carried = s->windows.carried;
    for (int index = 0; index < g->count; index++) {
        const layer *l = &g->layers[index];
        value *const done = in;
        BEGIN(l->stage);
        for (uint32_t i = 0; i < l->joined; i++) in[l->depth - l->joined + i] = features[i];
        for (uint32_t i = 0; i < l->carried; i++) in[i] = carried[i];
        for (uint32_t i = 0; i < l->carried; i++) *carried++ = (int8_t)in[l->positions * l->step + i];
        convolve(l, in, out + (index + 1 < g->count ? l[1].carried : 0));
        in = out;
        out = done;
    }
    return in;
}

static void start_trunk(ecgedge_state *s) {
    int8_t *carried = s->windows.carried;
    for (int index = 0; index < TRUNK.count; index++) {
        const int8_t zero_point = index ? TRUNK.layers[index - 1].zero_point : 0;
        for (uint32_t i = 0; i < TRUNK.layers[index].carried; i++) *carried++ = zero_point;
    }
}
