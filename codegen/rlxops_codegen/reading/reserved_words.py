"""Lower-case words that the target languages keep for themselves.

Every language that has kernels is checked, whichever a project picks, so that turning
one on later cannot invalidate a spec.
"""

import keyword
import re

_C = """
    alignas alignof asm auto bool break case char const constexpr continue default do double else
    enum extern false float for goto if inline int long nullptr register restrict return short
    signed sizeof static static_assert struct switch thread_local true typedef typeof union
    unsigned void volatile while
"""
_CPP = """
    and and_eq bitand bitor catch char8_t char16_t char32_t class co_await co_return co_yield compl
    concept const_cast consteval constinit decltype delete dynamic_cast explicit export friend
    mutable namespace new noexcept not not_eq operator or or_eq private protected public
    reinterpret_cast requires static_cast template this throw try typeid typename using virtual
    wchar_t xor xor_eq
"""
_GLSL = """
    active atomic_uint attribute buffer cast centroid coherent common discard external filter fixed
    flat half highp in inout input interface invariant layout lowp mediump noinline noperspective
    out output partition patch precise precision readonly resource sample shared smooth subroutine
    superp uint uniform varying writeonly
"""
_MSL = """
    bfloat constant device fragment kernel mesh metal object_data ray_data thread threadgroup
    threadgroup_imageblock uchar ulong ushort vertex
"""
_OPENCL = "complex generic global imaginary local pipe quad read_only read_write write_only"
_WGSL = """
    alias const_assert continuing diagnostic enable fn let loop override var
"""
_WGSL_FOR_LATER = """
    abstract as asm_fragment async await become binding_array column_major compile
    compile_fragment crate debugger demote demote_to_helper extends fallthrough final finally from
    fxgroup get groupshared impl implements import instanceof macro macro_rules match meta mod
    module move mut nil nointerpolation non_coherent noncoherent null of package packoffset pass
    pixelfragment premerge priv pub ref regardless require self set snorm std super target trait
    type unless unorm unsafe unsized use wgsl where with yield
"""
# Macros and library names that generated code or its includes depend on.
_IN_USE = """
    abs acos acosh as_float as_int as_type as_uint asin asinh assert atan atan2 atanh bitcast cbrt
    ceil ceilf clamp copysign copysignf cos cosh erf erfc errno exp exp2 expm1 fabs fabsf floor
    floorf fma fmaf fmod hypot i386 isnan linux log log10 log1p log2 math_errhandling max memcpy
    min pow rint rintf round select sin sinh sqrt sqrtf stderr stdin stdout tan tanh trunc truncf
    unix
"""
_TYPE_NAMES = re.compile(
    r"[biudhf]?vec[234][fhiu]?|d?mat[234](x[234])?[fh]?|[fiu](16|32|64)"
    r"|(bool|u?char|u?short|u?int|u?long|half|float|double)(2|3|4|8|16)(x[234])?"
    r"|[iu]?sampler|(u?int|float)\d+_t|size_t|gl_\w+"
)

RUST_KEYWORDS = frozenset(
    """
    abstract as async await become box break const continue crate do dyn else enum extern false
    final fn for gen if impl in let loop macro match mod move mut override priv pub ref return self
    static struct super trait true try type typeof unsafe unsized use virtual where while yield
    """.split()
)

_KEYWORDS = {
    "Python": frozenset(keyword.kwlist),
    "C": frozenset(_C.split()),
    "C++": frozenset(_CPP.split()),
    "GLSL": frozenset(_GLSL.split()),
    "MSL": frozenset(_MSL.split()),
    "OpenCL C": frozenset(_OPENCL.split()),
    "WGSL": frozenset(_WGSL.split()),
}
_BARE_WORDS = {"WGSL": frozenset(_WGSL_FOR_LATER.split()), "C": frozenset(_IN_USE.split())}


def languages_reserving(name: str, *, bare: bool) -> list[str]:
    """`bare` is for a name that generated code uses without the prefix."""
    found = [language for language, words in _KEYWORDS.items() if name in words]
    if bare:
        found += [language for language, words in _BARE_WORDS.items() if name in words]
        if _TYPE_NAMES.fullmatch(name):
            found.append("the C and shader languages")
    return list(dict.fromkeys(found))
