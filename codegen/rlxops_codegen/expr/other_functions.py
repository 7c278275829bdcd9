"""Functions that people know from elsewhere. Such a name is no slip, so no hint offers another."""

WELL_KNOWN = frozenset(
    """acos acosh arccos arccosh arcsin arcsinh arctanh asin asinh atanh cbrt celu cosh cot cummax
    cummin cumprod erfcx erfinv exp10 exp2 fmax fmin gamma glu hardshrink hardtanh isfinite isinf
    leaky_relu lgamma log10 log2 logaddexp logaddexp2 logit median nanmax nanmean nanmin nansum
    nextafter prelu relu6 rrelu selu signbit sinc sinh softmin softshrink tanhshrink""".split()
)
