"""The strings of a Python file, with constants, joins and formats worked out."""

import ast
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate

from system1_action.coverage.sources.parts import (
    MOST_VALUES,
    FoundString,
    as_alternatives,
    combined,
)

_FIELD = re.compile(r"(\{\w*\}|%s)")
_KEEPS_ITS_ARGUMENT = ("compile", "set", "frozenset", "tuple", "list", "sorted", "map", "Path")


def python_strings(source: str) -> Iterator[FoundString]:
    """The file's strings, found without evaluating anything. A file that is not valid has none."""
    lines = source.split("\n")
    starts = [0, *accumulate(len(line) + 1 for line in lines)]
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError, IndexError):
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
        values = _Values(tree)
        for node in _outermost_strings(tree):
            before = lines[node.lineno - 1].encode()[: node.col_offset].decode(errors="ignore")
            yield from ((text, starts[node.lineno - 1] + len(before)) for text in values.of(node))


def _outermost_strings(node: ast.AST) -> Iterator[ast.expr]:
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):  # A docstring.
        return
    if isinstance(node, ast.expr) and _builds_a_string(node):
        yield node
        lists = (each for each in ast.walk(node) if isinstance(each, ast.List | ast.Tuple))
        yield from (item for each in lists for item in each.elts if _builds_a_string(item))
        return
    for child in ast.iter_child_nodes(node):
        if not (isinstance(node, ast.Subscript) and child is node.slice):
            yield from _outermost_strings(child)


def _builds_a_string(node: ast.expr) -> bool:
    match node:
        case ast.Constant(value=str()) | ast.JoinedStr():
            return True
        case ast.BinOp(op=ast.Add() | ast.Mod()):
            return _builds_a_string(node.left) or _builds_a_string(node.right)
        case ast.Call(func=ast.Attribute(value=ast.Constant(value=str()), attr="format" | "join")):
            return True
    return False


class _Values:
    """What an expression may be. A list, and a name that loops over it, is each of its items."""

    def __init__(self, tree: ast.AST) -> None:
        self._bound: dict[str, list[ast.expr]] = {}
        self._known: dict[str, list[str]] = {}
        for node in ast.walk(tree):
            match node:
                case (
                    ast.Assign(targets=[ast.Name(id=name)], value=value)
                    | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value)
                    | ast.For(target=ast.Name(id=name), iter=value)
                    | ast.comprehension(target=ast.Name(id=name), iter=value)
                ):
                    self._bound.setdefault(name, []).append(value)

    def of(self, node: ast.expr) -> list[str]:
        """The texts that an expression may be. Empty if only a run would tell."""
        match node:
            case ast.Constant(value=str(text)):
                return [text]
            case ast.Name(id=name):
                return self._of_name(name)
            case ast.JoinedStr(values=parts):
                return combined(map(self.of, parts))
            case ast.BinOp(op=ast.Add()):
                return combined([self.of(node.left), self.of(node.right)])
            case ast.BinOp(op=ast.Mod(), left=ast.Constant(value=str(template))):
                given = node.right.elts if isinstance(node.right, ast.Tuple) else [node.right]
                return self._formatted(template, given, {})
            case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
                return [text for item in items for text in self.of(item)][:MOST_VALUES]
            case ast.GeneratorExp(elt=inner) | ast.ListComp(elt=inner):
                return self.of(inner)
            case ast.FormattedValue(value=inner) | ast.Attribute(value=inner, attr="pattern"):
                return self.of(inner)
            case ast.Call():
                return self._of_call(node)
        return []

    def _of_name(self, name: str) -> list[str]:
        if name not in self._known:
            self._known[name] = []  # For a name that is defined by itself.
            values = [text for node in self._bound.get(name, []) for text in self.of(node)]
            self._known[name] = values[:MOST_VALUES]
        return self._known[name]

    def _of_call(self, call: ast.Call) -> list[str]:
        match call.func, call.args:
            case ast.Attribute(value=ast.Constant(value=str(template)), attr="format"), given:
                named = {keyword.arg: keyword.value for keyword in call.keywords}
                return self._formatted(template, given, named)
            case ast.Attribute(value=ast.Constant(value=str(joint)), attr="join"), [items]:
                values = self.of(items)
                if joint == "|" or not values:
                    return as_alternatives(values)
                return combined([[joint.join(values)]])
            case ast.Attribute(attr="escape"), [text]:
                return [re.escape(each) for each in self.of(text)]
            case ast.Attribute(attr=name) | ast.Name(id=name), [first, *_] as given:
                if name in _KEEPS_ITS_ARGUMENT:
                    return self.of(given[-1] if name == "map" else first)
        return []

    def _formatted(
        self, template: str, given: list[ast.expr], named: dict[str | None, ast.expr]
    ) -> list[str]:
        in_turn = iter(given)
        parts = []
        for number, part in enumerate(_FIELD.split(template)):
            if number % 2 == 0:
                parts.append([part.replace("{{", "{").replace("}}", "}")])
            else:
                value = named.get(part[1:-1]) or next(in_turn, None)
                parts.append(self.of(value) if value else [])
        return combined(parts)
