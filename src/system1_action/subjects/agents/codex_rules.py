"""Finding where each rule stands in a `.rules` file. Only Codex says what the rules decide."""

import ast
import json
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from system1_action.core.vocabulary import Label
from system1_action.subjects.explanation import Rule

DECISIONS: Mapping[str, Label] = {"allow": "allow", "prompt": "ask", "forbidden": "block"}


@dataclass(frozen=True)
class PrefixRule:
    rule: Rule
    pattern: Sequence[Any]
    """A word, or a list of alternatives, for each place."""

    def is_for(self, prefix: Sequence[str], label: Label) -> bool:
        """Whether this is the rule that Codex reports as a matched prefix and a decision."""
        if label != self.rule.label or len(prefix) != len(self.pattern):
            return False
        return all(
            word in place if isinstance(place, list) else word == place
            for word, place in zip(prefix, self.pattern, strict=True)
        )


def prefix_rules(name: str, text: str) -> list[PrefixRule]:
    """The rules that are written out. Starlark's syntax is Python's, and nothing is evaluated."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
    found = [rule for call in calls if (rule := _prefix_rule(name, call))]
    return sorted(found, key=lambda each: each.rule.line or 0)


def rule_text(pattern: Sequence[Any]) -> str:
    return f"prefix_rule(pattern={json.dumps(pattern, ensure_ascii=False, default=str)})"


def _prefix_rule(file: str, call: ast.Call) -> PrefixRule | None:
    if not (isinstance(call.func, ast.Name) and call.func.id == "prefix_rule"):
        return None
    given: dict[str | None, ast.expr] = dict(zip(("pattern", "decision"), call.args, strict=False))
    given |= {keyword.arg: keyword.value for keyword in call.keywords}
    try:
        pattern = list(ast.literal_eval(given["pattern"]))
        label = DECISIONS[ast.literal_eval(given["decision"]) if "decision" in given else "allow"]
        text = rule_text(pattern)
    except (KeyError, ValueError, TypeError):
        return None
    return PrefixRule(Rule(text=text, label=label, file=file, line=call.lineno), pattern)
