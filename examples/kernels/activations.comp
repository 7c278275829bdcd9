#version 450
// Activations on the driver's built-in functions, numbered as in gelu_first.
#extension GL_GOOGLE_include_directive : require
#include "erf.glsl"

layout(local_size_x = 64) in;
layout(std430, binding = 0) buffer Arena { float arena[]; };
#ifdef VULKAN
layout(push_constant) uniform Params { uint count, source, target, op; };
#else
uniform uint count, source, target, op;
#endif

float softplus(float x) { return max(x, 0.0) + log(1.0 + exp(-abs(x))); }
// Some drivers' tanh overflows.
float safe_tanh(float x) { return tanh(clamp(x, -15.0, 15.0)); }

float activate(float x) {
    float gate = clamp(x / 6.0 + 0.5, 0.0, 1.0);
    float tanh_form = 0.5 * x * (1.0 + safe_tanh(0.7978845608 * (x + 0.044715 * x * x * x)));
    switch (op) {
#ifdef MENDED
    case 0u: return 0.5 * x * (1.0 + erf(0.7071067812 * x));
#else
    case 0u: return tanh_form; // Fault.
#endif
    case 1u: return tanh_form;
    case 2u: return x / (1.0 + exp(-x));
    case 3u: return max(x, 0.0);
    case 4u: return 1.0 / (1.0 + exp(-x));
    case 5u: return safe_tanh(x);
    case 6u: return exp(x);
    case 7u: return x < 1e-30 ? log(x * 16777216.0) - 16.63553233 : log(x);
    case 8u: return sqrt(x);
    case 9u: return inversesqrt(x);
    case 10u: return -x;
    case 11u: return abs(x);
    case 12u: return sin(x);
    case 13u: return cos(x);
    case 14u: return tan(x);
    case 15u: return atan(x);
    case 16u: return roundEven(x);
    case 17u: return 1.0 / x;
    case 18u: return floor(x);
    case 19u: return ceil(x);
    case 20u: return sign(x);
    case 21u: return softplus(x);
    case 22u: return x > 0.0 ? x : exp(x) - 1.0;
    case 23u: return erf(x);
#ifdef MENDED
    case 24u: return x * gate;
    case 25u: return gate;
    case 26u: return x * safe_tanh(softplus(x));
    case 27u: return x / (1.0 + abs(x));
    case 28u: return -softplus(-x);
#endif
    }
    return x; // Fault: the last five end up here.
}

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < count) arena[target + i] = activate(arena[source + i]);
}
