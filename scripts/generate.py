"""Rewrites every generated file from the declarations in src. `make generate` runs it.

The schemas are written whole. Elsewhere only a region is: the lines between a comment
`generated: NAME` and the next comment `end generated`.
"""

import json
import re
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Literal, get_args, get_origin

import yaml
from pydantic.fields import FieldInfo

from system1_action.action.inputs import INPUTS, ActionInputs
from system1_action.cli.schema import SHAPES, schema_text
from system1_action.providers.keys import ANY_PROVIDER, OPENAI_VARIABLE
from system1_action.providers.registry import PROVIDERS
from system1_action.settings.declared import Settings
from system1_action.settings.marks import InAction, Mark, See, has, is_list, marked

ROOT = Path(__file__).parents[1]
REGION = re.compile(
    r"^(?P<start>(?P<indent> *)(?:#|<!--) generated: (?P<name>[\w-]+).*\n)"
    r"(?s:.*?)(?P<end>^ *(?:#|<!--) end generated)",
    re.MULTILINE,
)

KEYS = {name: provider.key_variable for name, provider in PROVIDERS.items()}
WORKFLOWS = {"evaluate": None, "check": Mark.CHECK, "command": Mark.COMMAND, "drift": Mark.DRIFT}
# Inputs to which a workflow gives a default or a meaning of its own.
BY_HAND = {"evaluate": {"shards"}, "drift": {"provider", "max_requests"}}
MODE_SPENDS = "(env.SYSTEM1_MODE == 'run' || env.SYSTEM1_MODE == 'claim')"

Regions = dict[str, Callable[[], Iterable[str]]]


def dashed(name: str) -> str:
    return name.replace("_", "-")


def expression(text: str) -> str:
    return "${{ " + text + " }}"


def described(field: FieldInfo, *, as_input: bool) -> str:
    own = [each for each in field.metadata if isinstance(each, InAction) and as_input]
    sentences = [own[0] if own else field.description]
    if get_origin(field.annotation) is Literal:
        sentences.append(f"One of {', '.join(get_args(field.annotation))}.")
    if is_list(field):
        sentences.append("One on each line." if as_input else "Repeatable.")
    default = field.default
    if isinstance(default, bool):
        default = "true" if default else None
    if "Default:" in sentences[0]:
        default = None
    # 0 stands for an unset number, and only a flag has a default path.
    if default and isinstance(default, str | int | float if as_input else str | int | float | Path):
        sentences.append(f"Default: `{default}`.")
    return " ".join(sentences)


def action_inputs() -> Iterable[str]:
    for name, field in INPUTS.items():
        yield f"{dashed(name)}:"
        yield f"  description: {json.dumps(described(field, as_input=True))}"
        if name == "github_token":
            yield f"  default: {expression('github.token')}"


def offers(workflow: str, field: FieldInfo) -> bool:
    mark = WORKFLOWS[workflow]
    return not has(field, Mark.NO_WORKFLOW) and (mark is None or has(field, mark))


def passed_on(workflow: str) -> dict[str, FieldInfo]:
    by_hand = BY_HAND.get(workflow, ())
    return {n: field for n, field in INPUTS.items() if offers(workflow, field) and n not in by_hand}


def is_switch(field: FieldInfo) -> bool:
    """An unset boolean arrives as false, which would override system1.toml."""
    return field.annotation is bool and not has(field, Mark.FILE)


def workflow_inputs(workflow: str) -> Iterable[str]:
    for name, field in passed_on(workflow).items():
        kind = "boolean" if is_switch(field) else "string"
        default = ", default: true" if is_switch(field) and field.default else ""
        yield f"{dashed(name)}: {{ type: {kind}{default} }}"


def command_inputs() -> Iterable[str]:
    """GitHub refuses an empty `inputs`."""
    lines = [f"  {line}" for line in workflow_inputs("command")]
    return ["inputs:", *lines] if lines else []


def with_lines(workflow: str) -> Iterable[str]:
    return (f"{name}: {expression(f'inputs.{name}')}" for name in map(dashed, passed_on(workflow)))


def key_secrets() -> dict[str, str]:
    named = {
        key: f"The key for {', '.join(n for n in KEYS if KEYS[n] == key)}, if there is no api-key."
        for key in KEYS.values()
        if key
    }
    return {ANY_PROVIDER: "The same as api-key, under a name that an environment can hold."} | named


def declared_keys() -> Iterable[str]:
    for key, description in key_secrets().items():
        yield from (f"{key}:", f"  description: {description}")


def key_choice(default: str, *conditions: str) -> Iterable[str]:
    """A named secret goes to its provider alone. GitHub, like the action, ignores letter case."""
    provider = f"(inputs.provider || '{default}')"
    keyless = (f"{provider} != '{name}'" for name, key in KEYS.items() if not key)
    first, *others = *conditions, *keyless
    yield from ("api-key: >-", "  ${{", f"    {first}")
    yield from (f"    && {condition}" for condition in others)
    yield f"    && (secrets.api-key || secrets.{ANY_PROVIDER}"
    for name, key in KEYS.items():
        if key and key != OPENAI_VARIABLE:
            yield f"      || ({provider} == '{name}' && secrets.{key})"
    yield from ("    ) || ''", "  }}")


def openai_key(*conditions: str) -> Iterable[str]:
    """As a variable, from which the action sends OpenAI's own key to no other server."""
    names = [f"inputs.provider == '{name}'" for name in KEYS if KEYS[name] == OPENAI_VARIABLE]
    first, *others = *conditions, f"({' || '.join(names)})", f"secrets.{OPENAI_VARIABLE} || ''"
    yield from (f"{OPENAI_VARIABLE}: >-", "  ${{", f"    {first}")
    yield from (f"    && {part}" for part in others)
    yield "  }}"


def key_regions(default: str, *conditions: str) -> Regions:
    return {
        "keys": declared_keys,
        "key-choice": partial(key_choice, default, *conditions),
        "openai-key": partial(openai_key, *conditions),
    }


def table(heading: list[str], rows: Iterable[list[str]]) -> Iterable[str]:
    yield f"| {' | '.join(heading)} |"
    yield "|---" * len(heading) + "|"
    for row in rows:
        yield "| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |"


def named(field: FieldInfo, *names: str) -> str:
    """A setting's names, linked to the page that explains it, with a dagger if it is frozen."""
    text = ", ".join(f"`{name}`" for name in names)
    if page := next((each for each in field.metadata if isinstance(each, See)), None):
        text = f"[{text}]({page})"
    return f"{text}†" if has(field, Mark.FROZEN) else text


def settings_table(*, in_file: bool) -> Iterable[str]:
    rows = []
    for name, field in marked(Settings, Mark.FILE, present=in_file).items():
        key = [name] if in_file else []
        flag = [] if has(field, Mark.NO_FLAG) else [f"--{dashed(name)}"]
        rows.append([named(field, *key, *flag), described(field, as_input=False)])
    return table(["Key and flag" if in_file else "Flag", "Meaning"], rows)


def inputs_table() -> Iterable[str]:
    own = ActionInputs.model_fields.items()
    return table(
        ["Input", "Meaning"], ([named(f, dashed(n)), described(f, as_input=True)] for n, f in own)
    )


def outputs_table() -> Iterable[str]:
    outputs = yaml.safe_load((ROOT / "action.yml").read_text(encoding="utf-8"))["outputs"]
    return table(["Output", "Meaning"], ([f"`{n}`", o["description"]] for n, o in outputs.items()))


def offered_table() -> Iterable[str]:
    """One row for each set of workflows that share inputs."""
    groups: dict[str, list[str]] = {}
    for name, field in INPUTS.items():
        if others := [f"{w}.yml" for w in WORKFLOWS if w != "evaluate" and offers(w, field)]:
            groups.setdefault(", ".join(others), []).append(f"`{dashed(name)}`")
    return table(["Taken by", "Inputs"], ([by, ", ".join(names)] for by, names in groups.items()))


def workflow_regions(workflow: str) -> Regions:
    return {"inputs": partial(workflow_inputs, workflow), "with": partial(with_lines, workflow)}


FILES: dict[str, Regions] = {
    "action.yml": {"inputs": action_inputs},
    ".github/workflows/evaluate.yml": workflow_regions("evaluate")
    | key_regions(Settings().provider, MODE_SPENDS),
    ".github/workflows/check.yml": workflow_regions("check"),
    ".github/workflows/command.yml": workflow_regions("command") | {"inputs": command_inputs},
    ".github/workflows/drift.yml": workflow_regions("drift") | key_regions("local"),
    "docs/settings.md": {
        "file-settings": partial(settings_table, in_file=True),
        "flag-settings": partial(settings_table, in_file=False),
    },
    "docs/action.md": {"inputs": inputs_table, "outputs": outputs_table},
    "docs/workflows.md": {"inputs": offered_table},
}


def with_regions(text: str, regions: Regions, *, name: str) -> str:
    found = [match["name"] for match in REGION.finditer(text)]
    if sorted(found) != sorted(regions):
        raise SystemExit(
            f"{name}: has the regions {found}, and needs {[*regions]}. "
            "Restore its `generated:` and `end generated` comments."
        )

    def rewritten(match: re.Match[str]) -> str:
        lines = "".join(f"{match['indent']}{line}\n" for line in regions[match["name"]]())
        return match["start"] + lines + match["end"]

    return REGION.sub(rewritten, text)


def stale_files() -> dict[str, str]:
    """What each file that is out of date should hold."""
    wanted = {f"schemas/{name}.schema.json": f"{schema_text(name)}\n" for name in SHAPES}
    now = {
        name: (ROOT / name).read_text(encoding="utf-8")
        for name in (*wanted, *FILES)
        if (ROOT / name).exists()
    }
    wanted |= {name: with_regions(now[name], FILES[name], name=name) for name in FILES}
    return {name: text for name, text in wanted.items() if now.get(name) != text}


if __name__ == "__main__":
    for name, text in stale_files().items():
        (ROOT / name).write_text(text, encoding="utf-8")
        print(f"Wrote {name}")
