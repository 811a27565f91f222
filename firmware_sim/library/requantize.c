/* As TFLite Micro: times a 31-bit fraction rounding half up, then shifted right rounding half away from zero. */
static value requantize(int32_t sum, const channel *c, int32_t zero_point) {
    const int left = greater(c->shift, 0), right = greater(-c->shift, 0);
    const int32_t total = saturate((int64_t)(sum + c->bias) * ((int64_t)1 << left), INT32_MAX);
    const int64_t product = ((int64_t)total * c->multiplier + (1 << 30)) >> 31;
    const int64_t size = ((product < 0 ? -product : product) + (((int64_t)1 << right) >> 1)) >> right;
    return (value)clamp(saturate(product < 0 ? -size : size, 256) + zero_point, -128, 127);
}
