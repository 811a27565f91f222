/* Times are microseconds on the clock that ecgedge_init set. Probabilities are parts in ECGEDGE_CERTAIN. */
#define ECGEDGE_CERTAIN 10000

typedef struct {
    int64_t time_us;     /* of the R peak */
    int32_t interval_us; /* since the beat before; 0 for the first, and after a gap or noise */
    uint16_t confidence;
    uint8_t label; /* ECGEDGE_BEAT_... */
} ecgedge_beat;

typedef struct {
    int64_t start_us, end_us;
    int32_t live_us;          /* outside gaps and noise, since the end of the window before */
    uint16_t heart_rate_dbpm; /* tenths of a beat a minute; 0 if too few beats could be read */
    uint8_t rhythm;           /* ECGEDGE_RHYTHM_... */
    uint8_t judged;           /* 1 if the arrays below are filled; 0 in the verdict on a very short or long recording */
    uint16_t probabilities[ECGEDGE_RHYTHMS];
    uint16_t findings[ECGEDGE_FINDINGS + 1]; /* by ECGEDGE_FINDING_...; zeros if there is no heart rate */
    uint8_t flagged[ECGEDGE_FINDINGS + 1];   /* tell the wearer of a finding only if this is 1 */
} ecgedge_window;

/* One that is urgent, or can become so: a pause, VT or VF, and a ventricular run that has no beats to show it. */
typedef struct {
    int64_t start_us, end_us;
    uint8_t label; /* ECGEDGE_EPISODE_... */
} ecgedge_episode;

/* Any of these may be NULL. They run inside ecgedge_push, _gap and _finish, and must not call those. */
typedef struct {
    void (*beat)(void *user, const ecgedge_beat *beat);
    void (*window)(void *user, const ecgedge_window *window);
    void (*gap)(void *user, int64_t start_us, int64_t end_us);
    void *user;
    void (*alert)(void *user, uint8_t label, int64_t start_us);  /* an urgent ECGEDGE_EPISODE_... has begun */
    void (*episode)(void *user, const ecgedge_episode *episode); /* once it is over */
    void (*noise)(void *user, int64_t start_us, int64_t end_us);
    void (*spell)(void *user, uint8_t spell); /* the ECGEDGE_SPELL_... of each beat in turn, a dozen beats later */
} ecgedge_handlers;

/* All the memory of one stream. It is too large for most stacks, so make it static. */
typedef struct ecgedge_state ecgedge_state;

/* Begin a recording whose first sample is at `start_s` on your clock. */
void ecgedge_init(ecgedge_state *state, const ecgedge_handlers *handlers, uint32_t start_s);

/* Take any number of ADC samples. */
void ecgedge_push(ecgedge_state *state, const int32_t *samples, size_t count);

/* Take the place of `count` samples that were lost, or were taken with a lead off. */
void ecgedge_gap(ecgedge_state *state, size_t count);

/* End the recording: give the remaining events, and then its verdict. Only ecgedge_init may follow. */
void ecgedge_finish(ecgedge_state *state, ecgedge_window *verdict);

/* To time the stages, define ECGEDGE_PROFILE, and this function. It is called as each stage begins. */
#ifdef ECGEDGE_PROFILE
void ecgedge_stage_begins(int stage); /* an index into ECGEDGE_STAGE_NAMES */
#endif
