/* Reads ADC counts from standard input, one a line, and prints the events and what they cost.
 * A line that is not a number is a lost sample. On a board, replace read_block with your sensor's FIFO. */
#include <stdio.h>
#include <stdlib.h>

#include "ecgedge.h"

#define BLOCK 32

#if defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M' && __ARM_ARCH_ISA_THUMB == 2
#define TICKS "cycles"
static void start_counter(void) {
    *(volatile uint32_t *)0xE000EDFC |= 1u << 24;  /* DEMCR.TRCENA */
    *(volatile uint32_t *)0xE0001FB0 = 0xC5ACCE55; /* DWT_LAR, which some cores lock */
    *(volatile uint32_t *)0xE0001000 |= 1;         /* DWT_CTRL.CYCCNTENA */
}
static uint32_t counter(void) { return *(volatile uint32_t *)0xE0001004; } /* DWT_CYCCNT */
#else
#include <time.h>
#define TICKS "clock ticks"
static void start_counter(void) {}
static uint32_t counter(void) { return (uint32_t)clock(); }
#endif

static const char *const beat_names[] = ECGEDGE_BEAT_NAMES, *const rhythm_names[] = ECGEDGE_RHYTHM_NAMES;
static const char *const finding_names[] = ECGEDGE_FINDING_NAMES, *const stage_names[] = ECGEDGE_STAGE_NAMES;
static const char *const episode_names[] = ECGEDGE_EPISODE_NAMES;

/* Time goes to a stage of the library, or to the last slot while this file's own code runs. */
static uint64_t stage_ticks[ECGEDGE_STAGES + 1];
static uint32_t since, push_ticks;
static int stage = ECGEDGE_STAGES;

void ecgedge_stage_begins(int next) {
    const uint32_t ticks = counter() - since;
    stage_ticks[stage] += ticks;
    push_ticks += stage < ECGEDGE_STAGES ? ticks : 0;
    stage = next;
    since = counter();
}

static void on_beat(void *user, const ecgedge_beat *beat) {
    (void)user;
    ecgedge_stage_begins(ECGEDGE_STAGES);
    printf("%9ld ms  beat %s\n", (long)(beat->time_us / 1000), beat_names[beat->label]);
    ecgedge_stage_begins(0);
}

static void print_window(const char *kind, const ecgedge_window *window) {
    printf("%9ld ms  %s %s", (long)(window->end_us / 1000), kind, rhythm_names[window->rhythm]);
    if (window->heart_rate_dbpm) printf(", %d bpm", (window->heart_rate_dbpm + 5) / 10);
    for (int i = 0; finding_names[i][0]; i++) {
        if (window->flagged[i]) printf(", possible %s", finding_names[i]);
    }
    printf("\n");
}

static void on_window(void *user, const ecgedge_window *window) {
    (void)user;
    ecgedge_stage_begins(ECGEDGE_STAGES);
    print_window("window", window);
    ecgedge_stage_begins(0);
}

static void on_alert(void *user, uint8_t label, int64_t start_us) {
    (void)user;
    ecgedge_stage_begins(ECGEDGE_STAGES);
    printf("%9ld ms  ALERT %s\n", (long)(start_us / 1000), episode_names[label]);
    ecgedge_stage_begins(0);
}

/* Fill `samples`, up to a lost one. Return 0 at the end of the input. */
static int read_block(int32_t *samples, size_t *count, size_t *lost) {
    char line[64], *end;
    for (*count = *lost = 0; *count < BLOCK && !*lost && fgets(line, sizeof line, stdin); *count += !*lost) {
        samples[*count] = (int32_t)strtol(line, &end, 10);
        *lost = end == line;
    }
    return *count || *lost;
}

int main(void) {
    static ecgedge_state state;
    const ecgedge_handlers handlers = {.beat = on_beat, .window = on_window, .alert = on_alert};
    ecgedge_window verdict;
    int32_t samples[BLOCK];
    uint64_t ticks = 0;
    uint32_t worst = 0;

    start_counter();
    ecgedge_init(&state, &handlers, 0);
    for (size_t count, lost; read_block(samples, &count, &lost); push_ticks = 0) {
        ecgedge_stage_begins(0);
        ecgedge_push(&state, samples, count);
        ecgedge_gap(&state, lost);
        ecgedge_stage_begins(ECGEDGE_STAGES);
        worst = push_ticks > worst ? push_ticks : worst;
    }
    ecgedge_stage_begins(0);
    ecgedge_finish(&state, &verdict);
    ecgedge_stage_begins(ECGEDGE_STAGES);
    print_window("verdict", &verdict);

    const uint64_t duration_ms = verdict.end_us >= 1000 ? (uint64_t)verdict.end_us / 1000 : 1;
    for (int i = 0; i < ECGEDGE_STAGES; i++) {
        ticks += stage_ticks[i];
        if (stage_ticks[1])
            printf("%9lu     %s\n", (unsigned long)(stage_ticks[i] * 1000 / duration_ms), stage_names[i]);
    }
    printf("%lu " TICKS " a signal second; the worst push took %lu.\n", (unsigned long)(ticks * 1000 / duration_ms),
           (unsigned long)worst);
    printf("The state is %lu bytes. This is not a medical device.\n", (unsigned long)sizeof state);
    return 0;
}
