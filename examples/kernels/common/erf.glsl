// GLSL has no erf. This sums a series of positive terms, which has settled where erf reaches 1.
float erf(float x) {
    float size = min(abs(x), 4.0), term = size, total = size;
    for (int n = 1; n < 60; n++) {
        term *= 2.0 * size * size / float(2 * n + 1);
        total += term;
    }
    return sign(x) * (size < 4.0 ? 1.1283791671 * exp(-size * size) * total : 1.0);
}
