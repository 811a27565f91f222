/* A graph is a list of operations on places in the scratch memory. Tensors have their channels last. */

typedef struct {
    int32_t bias; /* less the input's zero point times the sum of the weights */
    int32_t multiplier;
    int32_t shift; /* to the left; nearly always negative */
} channel;

#if ECGEDGE_SCRATCH <= UINT16_MAX && ECGEDGE_CARRIED <= UINT16_MAX
typedef uint16_t location;
#else
typedef uint32_t location;
#endif

enum { CONVOLVE, ADD, COPY, CARRY };

/* Each of `positions` reads `depth` values. The next position's begin `step` later, and its outputs `width` later. */
typedef struct {
    const void *weights;
    const channel *channels;
    uint32_t depth, step, positions, width;
    location in, out;
    location other; /* the second side of an ADD; for a CARRY, its place among the carried values */
    int8_t zero_point; /* of its output */
    uint8_t rectified; /* it ends in a ReLU and shifts every channel right, so the two roundings are one */
    uint8_t kind;
    uint8_t stage, begins_stage; /* for profiling: a convolution, with the operations that prepare its input */
} operation;

typedef struct {
    uint32_t at, size;
} place;

typedef struct {
    const operation *operations;
    int count, number;
    place signal, features, result;
    uint32_t spare; /* room beside the inputs, for the stage that makes them */
} graph;
