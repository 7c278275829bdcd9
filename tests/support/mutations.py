"""Seeded damage to spec files: what a slip of the hand or a bad merge might do."""

import random
import re

_TOKEN = re.compile(r"\w+(?:\.\w+)?|\s+|.")
_WORDS = [
    *"""
    0 1 -1 010 1e39 1e-60 0x80000000 99999999999999999999999 2**64 .inf inf nan pi true True null ~
    [] {} [[]] {a:1} &a *a <<: !!int ? | > - -- " ' \\ # % @ , : ; ( ) [ ] { } = += == < + * ** / //
    << >> & ^ not and or if else for in return break _ int uint float bool max abs sqrt bits rare
    range two_product count op class é \ufeff \x00 \t \r "\\ud800" "\\U99999999" unary binary
    compare
    reduce formula kernel integer grad grad_kernel params limits start finish retired libm operator
    """.split(" "),
    "",
    "\n",
]
_LINES = """\
grad: 1
grad: {a: 1, t: t}
grad_kernel: 0
kernel: 1, 2
integer: 1
params: {k: 1}
limits: {inf: 1}
grad_limits: {inf: 1}
grad_zero: [0, 1]
start: inf
finish: count
libm: pow
operator: "%"
booleans: keep
args: {n: int}
<<: {formula: 1}
""".splitlines()


def mutated(files, seed):
    """The name of one of `files`, and its text after a few random edits."""
    chance = random.Random(seed)
    name = chance.choice(sorted(files))
    lines = files[name].splitlines(keepends=True)
    own_words = sorted({word for text in files.values() for word in re.findall(r"\w+", text)})
    for _ in range(chance.choice((1, 1, 1, 2, 3))):
        index = chance.randrange(len(lines))
        line = lines[index]
        indent = line[: len(line) - len(line.lstrip(" "))]
        kind = chance.randrange(10)
        if kind == 0:
            lines[index] = ""
        elif kind == 1:
            lines.insert(index, chance.choice(lines))
        elif kind == 2:
            lines.insert(index, f"{indent}{chance.choice(_LINES)}\n")
        elif kind == 3:
            lines[index] = f"{line.partition(':')[0]}: {chance.choice(_WORDS)}\n"
        elif tokens := _TOKEN.findall(line):
            # Words more often than punctuation, so that most files get past the YAML parser.
            weights = [8 if token[0].isalnum() else 1 for token in tokens]
            [at] = chance.choices(range(len(tokens)), weights)
            tokens[at] = chance.choice(_WORDS if kind < 7 else own_words)
            lines[index] = "".join(tokens)
    return name, "".join(lines)
