// A whole int8 graph in one kernel, bit for bit as reference.py. A block runs one example through the steps of cuda.py.
// In its arena a tensor's rows are padded to whole words. The padding holds anything, and meets only weights of zero.

enum Kind { LOAD, STORE, COPY, CONVOLVE, ADD };

struct Step {  // as in cuda.py, which explains the fields
    int kind, rows, channels, target, target_pitch, source, source_pitch, second, taps, gap, hop, constants, zero_point;
};

__device__ inline long long rescaled(long long total, int multiplier, int shift) {
    int left = shift > 0 ? shift : 0, right = shift < -62 ? 62 : left - shift;
    long long product = (total * (1LL << left) * multiplier + (1LL << 30)) >> 31;
    return (product + ((1LL << right) >> 1) - (product < 0 && right > 0)) >> right;
}

__device__ inline signed char saturated(long long steps) {
    return steps < -128 ? -128 : steps > 127 ? 127 : steps;
}

__device__ inline void copy(const Step &step, signed char *target, const signed char *source) {
    for (unsigned index = threadIdx.x; index < step.rows * step.channels; index += blockDim.x) {
        unsigned row = index / step.channels, channel = index - row * step.channels;
        target[row * step.target_pitch + channel] = source[row * step.source_pitch + channel];
    }
}

// A thread makes four channels of one row, so each word that it reads serves sixteen products.
__device__ inline void convolve(const Step &step, signed char *arena, const int4 *__restrict__ constants) {
    unsigned groups = step.target_pitch / 4, words = step.source_pitch / 4;
    for (unsigned index = threadIdx.x; index < step.rows * groups; index += blockDim.x) {
        unsigned row = index / groups, group = index - row * groups;
        int4 total = constants[group], multiplier = constants[groups + group], shift = constants[2 * groups + group];
        const int4 *weights = constants + 3 * groups + group;
        for (int tap = 0; tap < step.taps; tap++) {
            const int *given = (const int *)(arena + step.source + row * step.hop + tap * step.gap);
#pragma unroll 4
            for (unsigned word = 0; word < words; word++, weights += groups) {
                int4 weight = *weights;
                total.x = __dp4a(given[word], weight.x, total.x);
                total.y = __dp4a(given[word], weight.y, total.y);
                total.z = __dp4a(given[word], weight.z, total.z);
                total.w = __dp4a(given[word], weight.w, total.w);
            }
        }
        ((char4 *)(arena + step.target))[index] = {
            saturated(rescaled(total.x, multiplier.x, shift.x) + step.zero_point),
            saturated(rescaled(total.y, multiplier.y, shift.y) + step.zero_point),
            saturated(rescaled(total.z, multiplier.z, shift.z) + step.zero_point),
            saturated(rescaled(total.w, multiplier.w, shift.w) + step.zero_point),
        };
    }
}

__device__ inline void add(const Step &step, signed char *arena, const int4 *__restrict__ constants) {
    int4 zero = constants[0], multiplier = constants[1], shift = constants[2];  // of each side, and of their sum
    int headroom = zero.w;
    for (unsigned index = threadIdx.x; index < step.rows * step.target_pitch; index += blockDim.x) {
        int first = rescaled((arena[step.source + index] - zero.x) * headroom, multiplier.x, shift.x);
        int second = rescaled((arena[step.second + index] - zero.y) * headroom, multiplier.y, shift.y);
        arena[step.target + index] = saturated(rescaled(first + second, multiplier.z, shift.z) + zero.z);
    }
}

// `ports` has each input for all examples, and then each output. Without `arenas`, the arena is in shared memory.
extern "C" __global__ void __launch_bounds__(1024) run_graph(
    const Step *__restrict__ steps, long long step_count, const int4 *__restrict__ constants, signed char *ports,
    signed char *arenas, long long arena_bytes
) {
    extern __shared__ int shared[];
    long long example = blockIdx.x, examples = gridDim.x;
    signed char *arena = arenas ? arenas + example * arena_bytes : (signed char *)shared;
    for (int index = 0; index < step_count; index++) {
        Step step = steps[index];
        signed char *own = ports + example * step.rows * step.channels;
        switch (step.kind) {
        case LOAD: copy(step, arena + step.target, own + step.source * examples); break;
        case STORE: copy(step, own + step.target * examples, arena + step.source); break;
        case COPY: copy(step, arena + step.target, arena + step.source); break;
        case CONVOLVE: convolve(step, arena, constants + step.constants); break;
        case ADD: add(step, arena, constants + step.constants); break;
        }
        __syncthreads();
    }
}
