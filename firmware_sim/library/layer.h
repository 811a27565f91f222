/* A graph is a chain of unpadded convolutions, with channels last: each output reads one run of its input. */

typedef struct {
    int32_t bias; /* less the input's zero point times the sum of the weights */
    int32_t multiplier;
    int32_t shift; /* to the left; nearly always negative */
} channel;

typedef struct {
    const void *weights;
    const channel *channels;
    uint32_t depth, step, positions, width; /* inputs an output, inputs between outputs, outputs, their channels */
    uint32_t carried;                       /* inputs kept from the call before */
    uint32_t joined;                        /* features that end the input */
    int8_t zero_point;
    uint8_t rectified; /* it ends in a ReLU and shifts every channel right, so the two roundings are one */
    uint8_t stage;
} layer;

typedef struct {
    const layer *layers;
    int count;
} graph;
