/* Running a graph. A crop, a concatenation and the gathering of a dilated convolution's taps are all copies. */

static inline value *scratch(ecgedge_state *s, uint32_t at) { return s->scratch.values + at; }

/* The channels are the two sides' and then the sum's. A side's bias is its zero point, negated. */
static void add(const operation *o, const value *first, const value *second, value *out) {
    const channel *c = o->channels;
    for (uint32_t i = 0; i < o->depth; i++) {
        const int32_t sum = rescale((first[i] + c[0].bias) * (1 << ADD_HEADROOM_BITS), &c[0]) +
                            rescale((second[i] + c[1].bias) * (1 << ADD_HEADROOM_BITS), &c[1]);
        out[i] = requantize(sum, &c[2], o->zero_point);
    }
}

static void copy(const operation *o, const value *in, value *out) {
    for (uint32_t position = 0; position < o->positions; position++, in += o->step, out += o->width) {
        for (uint32_t i = 0; i < o->depth; i++) out[i] = in[i];
    }
}

/* The `step` new values are already in place, behind room for the `depth` that the call before ended with. */
static void carry(const operation *o, int8_t *carried, value *out) {
    const uint32_t depth = o->depth;
    const value *const last = out + o->step;
    for (uint32_t i = 0; i < depth; i++) out[i] = carried[i];
    for (uint32_t i = 0; i < depth; i++) carried[i] = (int8_t)last[i];
}

/* The result lies in the scratch memory, until the next graph is given its input. */
static const value *run(ecgedge_state *s, const graph *g) {
    TRACE(ecgedge_trace_tensor(g->number, scratch(s, g->signal.at), g->signal.size));
    TRACE(ecgedge_trace_tensor(g->number, scratch(s, g->features.at), g->features.size));
    for (const operation *o = g->operations; o < g->operations + g->count; o++) {
        if (o->begins_stage) BEGIN(o->stage);
        if (o->kind == CONVOLVE) convolve(o, scratch(s, o->in), scratch(s, o->out));
        if (USES_ADD && o->kind == ADD) add(o, scratch(s, o->in), scratch(s, o->other), scratch(s, o->out));
        if (USES_COPY && o->kind == COPY) copy(o, scratch(s, o->in), scratch(s, o->out));
        if (o->kind == CARRY) carry(o, s->carried + o->other, scratch(s, o->out));
    }
    TRACE(ecgedge_trace_tensor(g->number, scratch(s, g->result.at), g->result.size));
    return scratch(s, g->result.at);
}

/* A streaming graph begins with silence. */
static void start_graph(ecgedge_state *s, const graph *g) {
    for (const operation *o = g->operations; o < g->operations + g->count; o++) {
        for (uint32_t i = 0; o->kind == CARRY && i < o->depth; i++) s->carried[o->other + i] = o->zero_point;
    }
}
