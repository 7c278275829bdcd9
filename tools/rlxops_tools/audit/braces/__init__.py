"""One scanner for the languages with braces: C, C++, CUDA, Rust, C# and Go."""
