"""A user's own summary template: checked before a run, rendered in the sandbox after it."""

import json
import subprocess
import sys
from collections.abc import Mapping
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin

from jinja2 import TemplateSyntaxError, nodes
from pydantic import BaseModel

from system1_action.analysis.metrics.summary import Summary
from system1_action.core.errors import Refusal, suggestion
from system1_action.core.escape import one_line
from system1_action.output import sandbox
from system1_action.runs.documents import Evidence

MOST_TEMPLATE_CHARACTERS = 100_000
_WAIT_SECONDS = 30
# What a template sees, with the model that declares its fields where there is one.
_VARIABLES: dict[str, type[BaseModel] | None] = {
    "evidence": Evidence,
    "summary": Summary,
    "verdict": None,
    "cases": None,
    "notes": None,
    "default_summary": None,
}
_JINJA_NAMES = {"loop", "caller", "varargs", "kwargs"}


def check_template(source: str) -> None:
    """Refuse bad syntax and unknown variables, fields and filters. Nothing is evaluated."""
    if not source.strip():
        raise _refusal(None, "it is empty")
    if len(source) > MOST_TEMPLATE_CHARACTERS:
        raise _refusal(None, f"it is longer than {MOST_TEMPLATE_CHARACTERS:,} characters")
    environment = sandbox.UserEnvironment()
    try:
        tree = environment.parse(source)
        for other in tree.find_all((nodes.Include, nodes.Import, nodes.FromImport, nodes.Extends)):
            raise _refusal(other.lineno, "a template cannot load another file")
        for use in tree.find_all((nodes.Filter, nodes.Test)):
            assert isinstance(use, nodes.Filter | nodes.Test)
            known = environment.filters if isinstance(use, nodes.Filter) else environment.tests
            if use.name not in known:
                raise _unknown(use.lineno, use.name, list(known))
        _check_names(tree, {*environment.globals, *_JINJA_NAMES})
    except TemplateSyntaxError as error:
        raise _refusal(error.lineno, error.message or "bad syntax") from None
    except RecursionError:
        raise _refusal(None, "it is nested too deeply") from None


def render_own_template(source: str, data: Mapping[str, Any], *, limit: int) -> str:
    check_template(source)
    try:
        finished = subprocess.run(
            # -P: the working folder may be a pull request's checkout, and must not supply modules.
            [sys.executable, "-P", "-m", sandbox.__name__],
            input=json.dumps({"source": source, "data": data, "limit": limit}).encode(),
            capture_output=True,
            timeout=_WAIT_SECONDS,
            check=True,
        )
    except subprocess.SubprocessError:
        raise _refusal(None, "it needs too much time or memory") from None
    answer = json.loads(finished.stdout)
    if "text" not in answer:
        raise _refusal(answer["line"], answer["cause"])
    return str(answer["text"])


def _check_names(tree: nodes.Template, built_in: set[str]) -> None:
    names = list(tree.find_all(nodes.Name))
    own = {name.name for name in names if name.ctx != "load"}
    own |= {macro.name for macro in tree.find_all(nodes.Macro)}
    defined = own | built_in | _VARIABLES.keys()
    for name in names:
        if name.name not in defined:
            raise _unknown(name.lineno, name.name, [*_VARIABLES, *own])
    roots = {name: model for name, model in _VARIABLES.items() if name not in own}
    for access in tree.find_all(nodes.Getattr):
        _model_at(access, roots)


def _model_at(
    node: nodes.Node, roots: Mapping[str, type[BaseModel] | None]
) -> type[BaseModel] | None:
    """The model that a chain such as `summary.routing` leads to, if that can be told."""
    if isinstance(node, nodes.Name):
        return roots.get(node.name)
    if not isinstance(node, nodes.Getattr) or not (model := _model_at(node.node, roots)):
        return None
    if node.attr in ("get", "items", "keys", "values"):
        return None
    if node.attr not in model.model_fields:
        raise _unknown(node.lineno, node.attr, list(model.model_fields))
    kind = model.model_fields[node.attr].annotation
    if get_origin(kind) in (Union, UnionType):
        kind = next(option for option in get_args(kind) if option is not NoneType)
    return kind if isinstance(kind, type) and issubclass(kind, BaseModel) else None


def _unknown(line: int, name: str, known: list[str]) -> Refusal:
    cause = f"`{one_line(name)}` is not known.{suggestion(name, known)}"
    return Refusal(f"The summary template, line {line}: {cause}")


def _refusal(line: int | None, cause: str) -> Refusal:
    place = f"The summary template, line {line}" if line else "The summary template"
    return Refusal(f"{place}: {one_line(cause, 300).rstrip('.')}. Correct it, or leave it out.")
