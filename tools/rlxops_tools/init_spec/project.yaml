# $hint#/definitions/project
version: 2
# Starts every name in the headers.
prefix: "$prefix"
# The folder that holds them, under gen's --out.
package: ${prefix}_generated
# Kernels: c, cuda, hip, glsl, msl, wgsl, opencl, hlsl.
# Enums, device names and variables: cpp, rust, csharp, typescript, swift, go.
languages: [c, glsl, cpp, rust]
# Formulas may call exp, erf, sigmoid and the rest of the built-in spec. With `native` they get
# the platform's functions, and no error bound.
math: builtin
