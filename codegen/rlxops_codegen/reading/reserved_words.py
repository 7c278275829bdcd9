"""Words that host languages keep for themselves, for the few names of a spec that stand bare there.

Arguments, params and locals need no such list, since generated code renames them.
"""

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
# Macros and library names that generated code or its includes depend on.
_IN_USE = """
    abs acos acosh asin asinh assert atan atan2 atanh cbrt ceil ceilf copysign copysignf cos cosh
    erf erfc errno exp exp2 expm1 fabs fabsf floor floorf fma fmaf fmod hypot i386 isnan linux log
    log10 log1p log2 math_errhandling max memcpy min pow rint rintf round select sin sinh sqrt sqrtf
    stderr stdin stdout tan tanh trunc truncf unix
"""

CPP_WORDS = frozenset(f"{_C} {_CPP} {_IN_USE}".split())
RUST_KEYWORDS = frozenset(
    """
    abstract as async await become box break const continue crate do dyn else enum extern false
    final fn for gen if impl in let loop macro match mod move mut override priv pub ref return self
    static struct super trait true try type typeof unsafe unsized use virtual where while yield
    """.split()
)
SWIFT_KEYWORDS = frozenset(
    """
    as associatedtype break case catch class continue default defer deinit do else enum extension
    fallthrough false fileprivate for func guard if import in init inout internal is let nil
    operator precedencegroup private protocol public repeat rethrows return self static struct
    subscript super switch throw throws true try typealias var where while
    """.split()
)
