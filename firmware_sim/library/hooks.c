/* Hooks for measuring and testing, and hints to the compiler. None of them changes a result. */

#ifdef ECGEDGE_PROFILE
#define BEGIN(stage) ecgedge_stage_begins(stage)
#else
#define BEGIN(stage) ((void)0)
#endif

#ifdef ECGEDGE_TRACE
void ecgedge_trace_sample(int16_t ecg, int16_t qrs, uint8_t flags);
void ecgedge_trace_tensor(int graph_number, const ecgedge_value *values, uint32_t count);
#define TRACE(call) call
#else
#define TRACE(call) ((void)0)
#endif

/* For functions with large locals, so that the compiler does not add them all to one stack frame. */
#ifdef __GNUC__
#define APART __attribute__((noinline))
#define ALWAYS_INLINE inline __attribute__((always_inline))
#else
#define APART
#define ALWAYS_INLINE inline
#endif

/* Before a short inner loop, whose counting would cost as much as its work. */
#if defined(__clang__) || (defined(__GNUC__) && __GNUC__ >= 8)
#define UNROLLED _Pragma("GCC unroll 10")
#else
#define UNROLLED
#endif
