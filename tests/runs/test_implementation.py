"""Comments and docstrings leave the fingerprint alone, and nothing else does."""

import ast
import io
import tokenize
from pathlib import Path

import pytest

import system1_action
from system1_action.runs.implementation import bare_code, implementation_files

PACKAGE = Path(system1_action.__file__).parent


def code_by_pythons_own_parser(source):
    lines = source.splitlines()
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        if token.type == tokenize.COMMENT:
            lines[token.start[0] - 1] = lines[token.start[0] - 1][: token.start[1]]
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Expr) and isinstance(getattr(node.value, "value", None), str):
            lines[node.lineno - 1 : node.end_lineno] = [""] * (node.end_lineno - node.lineno + 1)
    return [line.rstrip() for line in lines if line.strip()]


def test_it_agrees_with_pythons_own_parser_on_every_fingerprinted_file():
    assert len(implementation_files()) > 20
    for name in implementation_files():
        source = (PACKAGE / name).read_text()
        ours = [line.rstrip() for line in bare_code(source).splitlines() if line.strip()]
        assert ours == code_by_pythons_own_parser(source), name


@pytest.mark.parametrize(
    "documented",
    [
        '"""Module."""\n\ndef f():\n    """It\'s # not code.\n\n    More."""\n    return 1\n',
        'def f():  # "why\n    # (\n    r"""\\d"""  # noqa\n    return 1  # end',
    ],
)
def test_prose_changes_nothing(documented):
    assert bare_code(documented) == bare_code("def f():\n    return 1\n")


@pytest.mark.parametrize(
    "code",
    [
        'PROMPT = (\n    """WORD"""\n)\n',
        'PROMPT = """\n# WORD\n"""\n',
        'PROMPT = \\\n    "WORD"\n',
        'PROMPT = (\n    "a"\n    """WORD"""\n)\n',
        'PROMPT = f(\n    # why\n    """WORD"""\n    + b\n)\n',
        'PROMPT = (\n    ")"\n    """WORD"""\n    "b"\n)\n',
        'PROMPT = \\\n    """WORD"""\n',
        'x = "# WORD"\n',
        '"WORD".join(parts)\n',
    ],
)
def test_text_that_the_code_uses_still_counts(code):
    assert bare_code(code) != bare_code(code.replace("WORD", "OTHER"))
