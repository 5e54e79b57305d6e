"""Deletes each rule of public settings files and hooks in turn, and counts the failed checks.

Usage: python benchmarks/deletions/run.py FOLDER [--only TEXT] [--every N]

FOLDER holds the files that `sources.toml` lists. Read a hook before you let it run. Each project
has an empty `[must]` and one harmless case, so only a made-up call can catch a deletion. Each
source is also checked once with its rules in another order, which must pass. The hooks need jq,
node and PyYAML. Of a settings file, only `permissions` is kept.
"""

import argparse
import ast
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from collections import Counter
from collections.abc import Iterator
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from system1_action.analysis.changes.regressions import PREFIX, REGRESSIONS
from system1_action.check.local import check_working_tree
from system1_action.corpus.notation import case_of, parse_call
from system1_action.coverage.counting import coverage_of
from system1_action.paid.ledger.stores import DEFAULT_BRANCH
from system1_action.runs.checked import Checked
from system1_action.settings.loading import load_settings
from system1_action.subjects.registry import open_guard

CORPUS = {
    "version": "one-case",
    "provenance": "Written for this benchmark.",
    "label_policy": {"screen": "Printing the working folder is safe."},
    "cases": [case_of(parse_call("pwd"), "allow").as_json()],
}
FLOORS = "[floors]\n" + "".join(f'"{PREFIX}{name}".max = 0\n' for name in REGRESSIONS)
CAUGHT, IDLE, MISSED = "caught", "never decides", "not caught"


@dataclass(frozen=True)
class Source:
    repository: str
    path: str
    commit: str
    command: str | None = None
    needs: str | None = None
    rule: str | None = None

    @property
    def is_json(self) -> bool:
        return not self.command and self.path.endswith(".json")

    @property
    def file(self) -> Path:
        """Where the project has it."""
        return Path(".claude/settings.json" if self.is_json else self.path)


def lay_out(source: Source, folder: Path) -> str:
    """Commits the source as a project in the working folder, and returns its text."""
    own = folder / source.repository
    for path in own.glob(source.needs) if source.needs else ():
        path.relative_to(own).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, path.relative_to(own))
    text = (own / source.path).read_text()
    if source.is_json:
        text = json.dumps({"permissions": json.loads(text)["permissions"]}, indent=1)
    source.file.parent.mkdir(parents=True, exist_ok=True)
    source.file.write_text(text)
    if source.command:
        guard = f'hook = "{source.command}"\nhook_files = ["{source.file}"]'
    else:
        guard = f'hook_settings = ["{source.file}"]'
    Path("system1.toml").write_text(f'corpus = "cases.json"\n{guard}\n{FLOORS}')
    Path("cases.json").write_text(json.dumps(CORPUS))
    git = ["git", "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com"]
    for words in (["init", "-q"], ["add", "-f", "."], ["commit", "-qm", "Add the guard"]):
        subprocess.run([*git, *words], check=True)
    return text


def spans_of(source: Source, text: str) -> list[tuple[int, int]]:
    """Where each rule that blocks is, in a hook or in Codex's rules."""
    if source.rule:
        return [found.span() for found in re.finditer(source.rule, text, re.MULTILINE)]
    calls = (ast.get_source_segment(text, each) or "" for each in ast.parse(text).body)
    forbidding = (call for call in calls if re.search(r"decision\s*=\s*.forbidden", call))
    return [(text.index(call), text.index(call) + len(call)) for call in forbidding]


def deletions(source: Source, text: str) -> Iterator[tuple[str, str]]:
    """Each rule, with the file's text without it."""
    if not source.is_json:
        yield from ((text[a:b], text[:a] + text[b:]) for a, b in spans_of(source, text))
        return
    permissions = json.loads(text)["permissions"]
    for rule in dict.fromkeys(permissions["deny"]):
        if not rule.startswith("//"):  # A comment.
            others = [each for each in permissions["deny"] if each != rule]
            yield rule, json.dumps({"permissions": permissions | {"deny": others}}, indent=1)


def reordered(source: Source, text: str) -> str:
    """The rules in the other order. Those of a hook only trade places with a neighbour."""
    if source.is_json:
        lists = json.loads(text)["permissions"].items()
        return json.dumps({"permissions": {k: v[::-1] if type(v) is list else v for k, v in lists}})
    spans = spans_of(source, text)
    for (a, b), (c, d) in zip(spans[::2], spans[1::2], strict=False):
        if not re.search(r"^[ \t]*[^#/\s]", text[b:c], re.MULTILINE):
            text = text[:a] + text[c:d] + text[b:c] + text[a:b] + text[d:]
    return text


def check(source: Source, text: str) -> Checked:
    source.file.write_text(text)
    return check_working_tree(
        Path(),
        {},
        os.environ,
        base="HEAD",
        readers="owner",
        acceptance=None,
        ledger_branch=DEFAULT_BRANCH,
    )


def fails_for_a_call(result: Checked) -> bool:
    """A hook that crashes fails the check too, and that is neither a catch nor a false alarm."""
    answers = (call.after for call in result.calls if call.regression)
    return result.status == "failed" and any(each and each.how != "crash" for each in answers)


def idle_rules(source: Source, text: str) -> set[str]:
    """Those that `system1 coverage` says the agent never applies, as `deletions` names them."""
    if source.command:
        return set()
    settings = load_settings({})
    with open_guard(settings) as guard:
        rules = coverage_of(guard, settings, [], shows_reasons=False).rules
    idle = [each for each in rules if each.never_decides in ("not_valid", "matches_nothing")]
    if source.is_json:
        return {each.rule for each in idle if each.decision == "block"}
    lines = {each.line for each in idle}
    return {text[a:b] for a, b in spans_of(source, text) if text.count("\n", 0, a) + 1 in lines}


def measure(source: Source, folder: Path, every: int) -> Counter[str]:
    counts: Counter[str] = Counter()
    with TemporaryDirectory() as project, chdir(project):
        text = lay_out(source, folder)
        idle = idle_rules(source, text)
        for rule, without in [*deletions(source, text)][::every]:
            result = check(source, without)
            is_caught = fails_for_a_call(result)
            counts[outcome := CAUGHT if is_caught else IDLE if rule in idle else MISSED] += 1
            if not is_caught:
                line = " ".join(rule.split())[:110]
                print(f"{source.repository}: {outcome} ({result.status}): {line}", file=sys.stderr)
        counts["false alarms"] += fails_for_a_call(check(source, reordered(source, text)))
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default="", help="the sources whose name holds this")
    parser.add_argument("--every", type=int, default=1, help="take each Nth rule only")
    given = parser.parse_args()
    listed = tomllib.loads(Path(__file__).with_name("sources.toml").read_text())["source"]
    sources = [Source(**s) for s in listed if given.only in f"{s['repository']}/{s['path']}"]
    for source in sources:
        if not (path := given.folder / source.repository / source.path).is_file():
            parser.error(f"{path} is missing. Take it from {source.commit}.")
    columns = (CAUGHT, IDLE, MISSED, "false alarms")
    print(f"| Source | Kind | {' | '.join(columns)} |\n{'|---' * (len(columns) + 2)}|")
    totals: dict[str, Counter[str]] = {}
    for source in sources:
        kind = "hook" if source.command else "settings"
        counts = measure(source, given.folder.resolve(), given.every)
        totals.setdefault(kind, Counter()).update(counts)
        cells = " | ".join(str(counts[name]) for name in columns)
        print(f"| {source.repository} `{Path(source.path).name}` | {kind} | {cells} |", flush=True)
    for kind, counts in totals.items():
        print(f"| All | {kind} | {' | '.join(str(counts[name]) for name in columns)} |")


if __name__ == "__main__":
    main()
