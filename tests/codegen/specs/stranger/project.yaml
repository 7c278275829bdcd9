# Another runtime's spec: every kind of file and of family, and no name that the project's has.
version: 2
prefix: oven
package: oven_tables
languages: [c, cuda, hip, glsl, msl, wgsl, opencl, hlsl, cpp, rust]
