/* As TFLite Micro: times a 31-bit fraction rounding half up, then shifted right rounding half away from zero. */
static int32_t rescale(int32_t sum, const channel *c) {
    const int left = greater(c->shift, 0), right = greater(-c->shift, 0);
    const int32_t total = saturate((int64_t)sum * ((int64_t)1 << left), INT32_MAX);
    const int64_t product = ((int64_t)total * c->multiplier + (1 << 30)) >> 31;
    const int64_t size = ((product < 0 ? -product : product) + (((int64_t)1 << right) >> 1)) >> right;
    return (int32_t)(product < 0 ? -size : size);
}

static value requantize(int32_t sum, const channel *c, int32_t zero_point) {
    return (value)(clamp(rescale(sum + c->bias, c), -128 - zero_point, 127 - zero_point) + zero_point);
}
