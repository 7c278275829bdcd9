"""Turns one op's results into findings."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rlxops_tools.verify.oracle import formats
from rlxops_tools.verify.oracle.formats import Array
from rlxops_tools.verify.user_kernels.exam import Exam, Meaning, crude, kinds_of, shown
from rlxops_tools.verify.user_kernels.findings import KernelFinding, Rank
from rlxops_tools.verify.user_kernels.model import Tolerance
from rlxops_tools.verify.user_kernels.rows import RowExam

# Mean distances, as shares of 1 + |result|. Under the first, nothing else can be told from the op.
_SAME = 2.0**-21
_LIKE = 2.0**-10
# How much closer another op must be than the right one.
_CLOSER = 8
_TRIMMED_SHARE = 0.01
_LEAST_DEFINED_SHARE = 0.125
# Since JSON has no infinity.
_HUGE = 1e300
_LISTED = 3


@dataclass(frozen=True)
class Subject:
    kernel: str
    op: str
    opcode: int

    def finding(
        self,
        rank: Rank,
        message: str,
        example: tuple[str, str, str],
        marks: dict[str, float],
        computes: str | None = None,
        cause: str = "",
    ) -> KernelFinding:
        subject = (self.kernel, self.op, self.opcode)
        return KernelFinding(rank, *subject, message, *example, marks, computes, cause or message)


class Judge:
    def __init__(
        self,
        subject: Subject,
        exam: Exam,
        meaning: Meaning,
        got: Array,
        untouched: Array,
        tolerance: Tolerance,
        ieee: bool,
    ) -> None:
        self._subject, self._exam, self._got = subject, exam, got
        self._errors, self._truth, self._limit = exam.measure(got, tolerance.ulp, ieee)
        self._ordinary, self._like = got[: exam.ordinary], crude(exam.dtype, _LIKE)
        self._expected = self._stored(exam.expected(meaning))
        self._own_distance = _distance(self._ordinary, self._expected, least_share=0)
        self._rounded = self._stored(self._truth)
        self._failing, self._is_of_driver = self._errors > self._limit, tolerance.driver
        if tolerance.driver:
            allowed = exam.allowance()
            self._failing &= np.isfinite(allowed) & ~(np.abs(got - self._truth) <= allowed)
        if tolerance.atol:
            self._failing &= ~(np.abs(got - self._truth) <= tolerance.atol)
        # A right result may have the bits of the poison.
        is_narrow = formats.dtype_of(exam.dtype).itemsize < 4
        self._is_poison = untouched
        self._untouched = untouched & (self._failing if is_narrow else self._errors > 0)
        if tolerance.finite_only:
            self._failing &= exam.finite & np.isfinite(self._rounded)
        self._is_exact = not meaning.op.ulp
        is_special = (exam.specials != "") | ~np.isfinite(self._rounded) | ~np.isfinite(got)
        if self._is_exact:
            # An exact op that is right elsewhere goes wrong at a tie or a limit, and by a lot.
            is_special |= np.abs(got - self._truth) >= 1
        self._special, self._imprecise = self._failing & is_special, self._failing & ~is_special

    def _stored(self, values: Array) -> Array:
        dtype = self._exam.dtype
        return (
            formats.widened(formats.rounded(values, dtype)) if dtype in formats.FLOATS else values
        )

    def findings(self, others: Sequence[Meaning]) -> Iterator[KernelFinding]:
        """What is grave explains the rest, so it stands alone."""
        if (
            grave := self._not_handled()
            or self._another_op(others)
            or self._mistake()
            or self._wrong()
        ):
            yield grave
            return
        if marks := self._special_marks():
            places = np.flatnonzero(self._special)
            # A finite input is the likeliest to be met.
            place = places[self._exam.finite[places].argmax()]
            more = f"; and {len(marks) - _LISTED} more" * (len(marks) > _LISTED)
            message = "; ".join(list(marks)[:_LISTED]) + more
            example, cause = self._example(place), self._special_cause()
            yield self._subject.finding(Rank.SPECIAL, message, example, marks, cause=cause)
        if marks := self._precision_marks():
            errors = np.where(self._imprecise, self._errors, 0)
            message = f"up to {errors.max():.3g} ULP, where {self._limit:g} are allowed"
            if self._is_of_driver:
                message = f"up to {errors.max():.3g} ULP, which is more than built-ins may lose"
            if 0 < (usual := errors[: self._exam.ordinary].max()) < errors.max():
                message += f"; {usual:.3g} on ordinary inputs"
            example = self._example(errors.argmax())
            built_ins = self._exam.built_ins
            cause = f"imprecise {built_ins[0]}" if built_ins else ""
            yield self._subject.finding(Rank.PRECISION, message, example, marks, cause=cause)

    def _special_cause(self) -> str:
        """By the likeliest kind of input at which it is off."""
        given = " ".join(np.unique(self._exam.specials[self._special]).tolist())
        if (self._exam.specials[self._special] == "").any():
            return ""
        if (self._exam.finite & self._special).any():
            return "off at zeros, subnormals, ties or the ends of the range"
        return "off where an input is NaN" + " or infinite" * bool(re.search("inf|mask", given))

    def _example(self, place: int | np.integer) -> tuple[str, str, str]:
        got = "nothing" if self._untouched[place] else shown(self._got[place])
        return self._exam.input(int(place)), got, shown(self._truth[place])

    def _grave(
        self, rank: Rank, message: str, among: Array, name: str | None = None
    ) -> KernelFinding:
        gaps = np.nan_to_num(_gaps(self._ordinary, self._expected), nan=-1)
        gaps = np.where(among, gaps, -2)
        # The first that is plain to see, since the smallest shapes come first.
        place = (gaps >= gaps.max() / 2).argmax()
        marks = {message: 1.0, **self._special_marks(), **self._precision_marks()}
        return self._subject.finding(rank, message, self._example(place), marks, name)

    def _not_handled(self) -> KernelFinding | None:
        got, everywhere = self._ordinary, np.ones(self._exam.ordinary, bool)
        if self._is_poison[: len(got)].all():
            return self._grave(Rank.NOT_HANDLED, "leaves the output untouched", everywhere)
        if self._own_distance <= self._like:
            return None
        constant = (f"the constant {shown(got[0])}", np.full_like(got, got[0]))
        for name, echo in (*self._exam.echoes(), constant):
            if np.array_equal(got, echo, equal_nan=True):
                return self._grave(Rank.NOT_HANDLED, f"returns {name}", everywhere)
        return None

    def _another_op(self, others: Sequence[Meaning]) -> KernelFinding | None:
        """It asks which op is nearest, so no tolerance has a say in it."""
        got, exam = self._ordinary, self._exam
        own = self._own_distance
        if own <= _SAME:
            return None
        candidates = [*((each.name, exam.expected(each)) for each in others), *exam.misreadings()]
        candidates = [(name, self._stored(values)) for name, values in candidates]
        distances = [max(_distance(got, values), _SAME / _CLOSER) for _, values in candidates]
        best = min(distances, default=math.inf)
        if best > self._like or best * _CLOSER > own:
            return None
        name, values = candidates[place := distances.index(best)]
        is_mistake = place >= len(others) and isinstance(exam, RowExam)
        rank = Rank.MISTAKE if is_mistake else Rank.ANOTHER_OP
        return self._grave(rank, f"computes {name}", np.isfinite(values), name)

    def _mistake(self) -> KernelFinding | None:
        found = self._failing.any() and not self._untouched.any()
        if not (found and (mistake := self._exam.rough_mistake(self._got))):
            return None
        if not (shows := mistake[1] & self._failing).any():
            return None
        message = f"seems to compute {mistake[0]}"
        marks = {message: 1.0, **self._special_marks(), **self._precision_marks()}
        gaps = np.where(shows, np.nan_to_num(_gaps(self._got, self._truth)), -1)
        example = self._example((gaps >= gaps.max() / 2).argmax())
        return self._subject.finding(Rank.MISTAKE, message, example, marks, mistake[0])

    def _wrong(self) -> KernelFinding | None:
        count = self._exam.ordinary
        if (untouched := self._untouched & self._exam.finite).any():
            message = f"leaves {untouched.sum()} of {len(untouched)} results untouched"
            marks = {"untouched": float(untouched.sum())}
            marks |= self._special_marks() | self._precision_marks()
            return self._subject.finding(
                Rank.WRONG, message, self._example(untouched.argmax()), marks
            )
        wrong = self._failing & self._exam.plain & np.isfinite(self._rounded)
        wrong[:count] &= np.isfinite(self._expected)
        if self._is_exact:
            # At a round number it may be a whole step off, and that is a special value.
            wrong[count:] &= np.isnan(self._got[count:])
        if wrong.any():
            slack = self._exam.slack()
            wrong &= np.isfinite(slack) & ~(np.abs(self._got - self._truth) <= slack)
        if wrong[:count].any():
            message = "is far off on ordinary inputs, and like no known op"
            return self._grave(Rank.WRONG, message, wrong[:count])
        if not wrong.any():
            return None
        # Whole numbers make the plainest example.
        place = np.flatnonzero(wrong)[np.nan_to_num(self._truth[wrong] % 1).argmin()]
        verdict = "gives NaN" if np.isnan(self._got[place]) else "is far off"
        marks = self._special_marks() | self._precision_marks()
        message = f"{verdict} on some ordinary inputs"
        return self._subject.finding(Rank.WRONG, message, self._example(place), marks)

    def _special_marks(self) -> dict[str, float]:
        places = np.flatnonzero(self._special)
        if not len(places):
            return {}
        given = self._exam.specials[places]
        given = np.where(given == "", self._exam.regions()[places], given)
        got, truth = (kinds_of(each[places], "a number") for each in (self._got, self._rounded))
        marks: dict[str, float] = {}
        for at, seen, due in zip(given.tolist(), got.tolist(), truth.tolist(), strict=True):
            key = f"at ({at}) it gives " + (
                f"{seen} for {due}" if seen != due else "a wrong number"
            )
            marks[key] = marks.get(key, 0) + 1
        return marks

    def _precision_marks(self) -> dict[str, float]:
        if not self._imprecise.any():
            return {}
        regions = self._exam.regions()[self._imprecise]
        errors, marks = np.minimum(self._errors[self._imprecise], _HUGE), {}
        for region in np.unique(regions).tolist():
            inside = errors[regions == region]
            marks[f"worst ULP at ({region})"] = float(inside.max())
            # One bad result must not hide many that have grown worse.
            marks[f"lost bits at ({region})"] = float(np.log2(1 + inside).sum())
        return marks


def _gaps(got: Array, expected: Array) -> Array:
    """NaN where nothing is expected."""
    gaps = np.nan_to_num(np.abs(got - expected) / (np.abs(expected) + 1), nan=1, posinf=1)
    return np.where(np.isfinite(expected), gaps, np.nan)


def _distance(got: Array, expected: Array, least_share: float = _LEAST_DEFINED_SHARE) -> float:
    """The mean gap, but for the few at poles and steps."""
    gaps = _gaps(got, expected)
    gaps = np.sort(np.minimum(gaps[~np.isnan(gaps)], 1))
    if len(gaps) <= len(got) * least_share:
        # Too little is defined to speak for another op, or against the right one.
        return math.inf if least_share else 0
    return float(gaps[: math.ceil(len(gaps) * (1 - _TRIMMED_SHARE))].mean())
