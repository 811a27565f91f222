/* The firmware that the simulator runs: it takes sensor blocks from a link, and sends back the events.
 * A message is a word for its kind, a word for its length, and that many 32-bit words. */
#include "board.h"
#include "ecgedge.c" /* not linked, so that a graph can be run alone */

enum { PUSH, GAP, FINISH, SYNC, RUN, START };
enum { BEAT, WINDOW, GAP_SEEN, VERDICT, SYNCED, OUTPUT, PROFILE, SAMPLE, TENSOR, NOTICED, SPELL };
enum { EPISODE, ALERT, NOISE };
#define LONGEST_BLOCK 64

static ecgedge_state state;
static int64_t total_ticks;
static uint32_t worst_ticks, unbilled_ticks;

static void send_word(int32_t word) { board_write(&word, sizeof word); }
static void send_wide(int64_t wide) { board_write(&wide, sizeof wide); }
static void send_head(int32_t kind, int32_t length) { send_word(kind), send_word(length); }

#ifdef ECGEDGE_PROFILE
static int64_t stage_ticks[ECGEDGE_STAGES + 1];
static uint32_t stage_counts[ECGEDGE_STAGES + 1];
static int stage = ECGEDGE_STAGES;

APART void ecgedge_stage_begins(int next) {
    stage_ticks[stage] += board_lap();
    stage_counts[stage]++;
    stage = next;
}

static void pause_clock(void) { ecgedge_stage_begins(ECGEDGE_STAGES); }
static void resume_clock(void) { ecgedge_stage_begins(STAGE_CONDITIONING); }
#else
static void pause_clock(void) { unbilled_ticks += board_lap(); }
static void resume_clock(void) { (void)board_lap(); }
#endif

static void on_beat(void *user, const ecgedge_beat *beat) {
    (void)user;
    pause_clock();
    send_head(BEAT, 5);
    send_wide(beat->time_us);
    send_word(beat->interval_us);
    send_word(beat->confidence);
    send_word(beat->label);
    resume_clock();
}

static void send_window(int32_t kind, const ecgedge_window *window) {
    send_head(kind, 8 + ECGEDGE_RHYTHMS + 2 * ECGEDGE_FINDINGS);
    send_wide(window->start_us);
    send_wide(window->end_us);
    send_word(window->live_us);
    send_word(window->heart_rate_dbpm);
    send_word(window->rhythm);
    send_word(window->judged);
    for (int i = 0; i < ECGEDGE_RHYTHMS; i++) send_word(window->probabilities[i]);
    for (int i = 0; i < ECGEDGE_FINDINGS; i++) send_word(window->findings[i]);
    for (int i = 0; i < ECGEDGE_FINDINGS; i++) send_word(window->flagged[i]);
}

static void on_window(void *user, const ecgedge_window *window) {
    (void)user;
    pause_clock();
    send_window(WINDOW, window);
    resume_clock();
}

static void on_gap(void *user, int64_t start_us, int64_t end_us) {
    (void)user;
    pause_clock();
    send_head(GAP_SEEN, 4);
    send_wide(start_us);
    send_wide(end_us);
    resume_clock();
}

static void send_noticed(int32_t kind, int32_t label, int64_t start_us, int64_t end_us) {
    pause_clock();
    send_head(NOTICED, 6);
    send_wide(start_us), send_wide(end_us);
    send_word(kind), send_word(label);
    resume_clock();
}

static void on_alert(void *user, uint8_t label, int64_t start_us) {
    (void)user;
    send_noticed(ALERT, label, start_us, start_us);
}

static void on_episode(void *user, const ecgedge_episode *episode) {
    (void)user;
    send_noticed(EPISODE, episode->label, episode->start_us, episode->end_us);
}

static void on_noise(void *user, int64_t start_us, int64_t end_us) {
    (void)user;
    send_noticed(NOISE, 0, start_us, end_us);
}

static void on_spell(void *user, uint8_t spell) {
    (void)user;
    pause_clock();
    send_head(SPELL, 1);
    send_word(spell);
    resume_clock();
}

#ifdef ECGEDGE_TRACE
void ecgedge_trace_sample(int16_t ecg, int16_t qrs, uint8_t flags) {
    send_head(SAMPLE, 3);
    send_word(ecg), send_word(qrs), send_word(flags);
}

void ecgedge_trace_tensor(int graph_number, const ecgedge_value *values, uint32_t count) {
    send_head(TENSOR, 1 + (int32_t)count);
    send_word(graph_number);
    for (uint32_t i = 0; i < count; i++) send_word(values[i]);
}
#endif

static void synchronise(void) {
#ifdef ECGEDGE_PROFILE
    /* What a call of the profiler itself costs, to be taken off each stage. */
    pause_clock();
    stage_ticks[ECGEDGE_STAGES] = stage_counts[ECGEDGE_STAGES] = 0;
    for (int i = 0; i < 8; i++) {
        pause_clock();
        pause_clock();
        pause_clock();
        pause_clock();
    }
    send_head(PROFILE, 4 * (ECGEDGE_STAGES + 1));
    for (int i = 0; i <= ECGEDGE_STAGES; i++) {
        send_wide(stage_ticks[i]);
        send_wide(stage_counts[i]);
    }
#endif
    send_head(SYNCED, 6);
    send_wide(total_ticks);
    send_wide(worst_ticks);
    send_wide(board_stack_peak());
    board_flush();
}

#ifdef RUNS_GRAPHS
static const graph *const graphs[] = {RUNS_GRAPHS};

static void run_graph(void) {
    int32_t number, word;
    board_read(&number, sizeof number);
    const graph *g = graphs[number];
    for (uint32_t i = 0; i < g->signal.size + g->features.size; i++) {
        board_read(&word, sizeof word);
        *scratch(&state, i < g->signal.size ? g->signal.at + i : g->features.at + i - g->signal.size) = (value)word;
    }
    resume_clock();
    const value *output = run(&state, g);
    pause_clock();
    send_head(OUTPUT, (int32_t)g->result.size);
    for (uint32_t i = 0; i < g->result.size; i++) send_word(output[i]);
}
#endif

int main(void) {
    static const ecgedge_handlers handlers = {on_beat, on_window, on_gap, NULL, on_alert, on_episode, on_noise,
                                              on_spell};
    static int32_t words[LONGEST_BLOCK];
    static ecgedge_window verdict;
    for (int32_t head[2]; board_read(head, sizeof head); unbilled_ticks = 0) {
#ifdef RUNS_GRAPHS
        if (head[0] == RUN) {
            run_graph();
            total_ticks += unbilled_ticks;
            continue;
        }
#endif
        if (head[1]) board_read(words, sizeof words[0] * (size_t)head[1]);
        if (head[0] == START) ecgedge_init(&state, &handlers, (uint32_t)words[0]);
#ifdef RUNS_GRAPHS
        for (int i = 0; head[0] == START && i < COUNT(graphs); i++) start_graph(&state, graphs[i]);
#endif
        if (head[0] == SYNC) synchronise();
        if (head[0] > FINISH) continue;
        resume_clock();
        if (head[0] == PUSH) ecgedge_push(&state, words, (size_t)head[1]);
        if (head[0] == GAP) ecgedge_gap(&state, (size_t)words[0]);
        if (head[0] == FINISH) ecgedge_finish(&state, &verdict);
        pause_clock();
        total_ticks += unbilled_ticks;
        if (head[0] == FINISH) send_window(VERDICT, &verdict);
        if (head[0] != FINISH && unbilled_ticks > worst_ticks) worst_ticks = unbilled_ticks;
    }
    return 0;
}
