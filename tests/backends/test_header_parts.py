"""A kernel holds the definitions of the header that its opcode reaches, and no others."""

import re

import pytest

import rlxops as rx
from rlxops_backends.shaders import headers
from rlxops_generated.languages import LANGUAGES

SWITCH = "rlx_activation_relu_first"


def defined_in(text):
    heads = re.findall(r"(?m)^\w[\w ]* (rlx_\w+)\(.*\{$", text)
    return {name for name in heads if not name.startswith("rlx_prim_")}


@pytest.mark.parametrize("language", LANGUAGES)
def test_all_that_is_kept_is_called_and_all_that_is_called_is_kept(language):
    every = defined_in(headers.text(language))
    for op in rx.Activation:
        text = headers.needed_by(SWITCH, language, {op.opcode_relu_first})
        assert re.findall(r"case (\w+):", text) == [f"{SWITCH.upper()}_{op.name}"]
        names = re.findall(r"(rlx_\w+)\(", text)
        called = {name for name in every.intersection(names) if names.count(name) > 1}
        assert defined_in(text) == every.intersection(names) == called | {SWITCH}


@pytest.mark.parametrize("language", LANGUAGES)
def test_code_that_calls_everything_gets_the_whole_header(language):
    whole = headers.text(language)
    assert headers.needed_by(whole, language, None).rstrip() == whole.rstrip()
