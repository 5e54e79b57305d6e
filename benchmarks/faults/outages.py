"""GitHub failing at each call of the action, and then a re-run of the same workflow run."""

import json
import sys
import traceback
from collections import Counter
from dataclasses import dataclass
from math import inf
from signal import SIGKILL, SIGTERM

from benchmarks.faults import disk, inside
from benchmarks.faults.judge import CANARY, Outcome, Part
from benchmarks.faults.provider import FaultyProvider, key_for

from support.action import CONFIG, World
from support.builders import make_corpus
from support.fake_github import BOT
from support.suites import numbered_cases

PRELOAD = ("system1_action.cli.action", "system1_action.action.main")
FLOWS = ("first run under a cap", "pull request", "comment command", "held-out", "audit")
FAILURES = {
    "502 after doing it": {"kind": "done-then-error"},
    "rate limit once": {"kind": "rate-limit"},
    "403 once": {"kind": "error", "status": 403},
    "no answer from then on": {"kind": "done-then-drop", "times": inf},
    "502 from then on": {"kind": "error", "times": inf},
}
SIGNALS = {"kill -9": SIGKILL, "cancel": SIGTERM}
_CASES = 4
_PAUSE = "action.cancellation:Cancellation.sleep"


@dataclass(frozen=True)
class Outage:
    flow: str
    fault: str | None = None
    call: int = 0


def outages(forker, flows=FLOWS, faults=(*FAILURES, *SIGNALS)):
    """Every fault at every call that each flow makes when nothing goes wrong."""
    for flow in flows:
        _, happened = suffer(Outage(flow), forker)
        for call in range(1, happened["GitHub calls"] + 1):
            yield from (Outage(flow, fault, call) for fault in faults)


def suffer(outage, forker):
    """The outcome to judge, and a count of what really happened."""
    files = {"system1.toml": CONFIG, "corpus.json": _corpus("at first")}
    with (
        disk.scratch(small=False) as folder,
        World(folder, files=files) as world,
        FaultyProvider(0) as provider,
    ):
        for host in world.github._hosts:
            host.handle_error = _unless_the_client_died
        return _Workflow(world, provider, forker).suffer(outage)


def _unless_the_client_died(*_):
    if not isinstance(sys.exception(), ConnectionError):
        traceback.print_exc()


def _corpus(wording):
    cases = [*numbered_cases(_CASES), *numbered_cases(_CASES, split="heldout")]
    for case in cases:
        case["evidence"]["messages"][0]["content"] += f" {CANARY} case {wording}"
    return json.dumps(make_corpus(cases))


class _Workflow:
    def __init__(self, world, provider, forker):
        self.world, self.provider, self.forker = world, provider, forker
        self.child = None

    def suffer(self, outage):
        github = self.world.github
        trigger, inputs = self._lead_up_to(outage.flow)
        self.provider.log.clear()
        github.calls.clear()
        outcome = Outcome(budget=_CASES)
        trap = None
        if outage.fault in SIGNALS:
            trap = github.before(lambda: self.child.signal(SIGNALS[outage.fault]), nth=outage.call)
        elif outage.fault:
            trap = github.fail(**FAILURES[outage.fault], nth=outage.call)

        first = self._attempt(outcome, trigger, **inputs)
        happened = Counter([f"flow: {outage.flow}", f"first attempt: exit {first.status}"])
        happened["GitHub calls"] = len(github.calls)
        if trap and trap.fired:
            happened[f"fault: {outage.fault}"] += 1
        github.clear_faults()
        again = self._attempt(outcome, trigger, **inputs)
        happened[f"re-run: exit {again.status}"] += 1

        outcome.requests = [*self.provider.log]
        self._inspect_github(outcome)
        if first.status not in ((0, 1, 2, 3, 4, -SIGKILL) if trap else (0, 1)):
            outcome.wrong_endings.append(f"exit {first.status}")
        # A re-run is rightly refused when it cannot know what the first attempt spent.
        if again.status not in (0, 1) and "left no records" not in again.log:
            outcome.wrong_endings.append(f"re-run: exit {again.status}")
        return outcome, happened

    def _lead_up_to(self, flow):
        world = self.world
        if flow == "first run under a cap":
            return world.dispatch(), {"monthly_max_requests": _CASES}
        self._succeed()
        if flow == "held-out":
            return world.dispatch(), {"split": "heldout"}
        if flow == "audit":
            self._succeed(split="heldout")
            return world.dispatch(event="schedule"), {"split": "audit", "drift_issue": "true"}
        pull = world.open_pull({"corpus.json": _corpus("reworded")})
        trigger = world.pull_request(pull) if flow == "pull request" else world.comment(pull)
        return trigger, {"commit_status": "true"}

    def _succeed(self, **inputs):
        part = self._attempt(Outcome(budget=_CASES), self.world.dispatch(), **inputs)
        assert part.status == 0, part.log

    def _attempt(self, outcome, trigger, **inputs):
        number = len(outcome.parts)
        paid = {"api_key": key_for(number), "base_url": self.provider.url, "max_requests": _CASES}
        step = self.world.step(trigger, attempt=number + 1, **paid, **inputs)
        self.child = self.forker.start(
            ["action"],
            folder=step.workspace,
            env=step.environment,
            prepare=[(f"{inside.__name__}:turn_off", {"method": _PAUSE})],
        )
        ended = self.child.wait()
        step.log = ended.log
        published = self.world.published(step)
        part = Part("run", number, status=ended.status, hung=ended.hung)
        part.log = self._marked(published.pop("log"))
        outcome.published |= {f"{n} {number}": self._marked(text) for n, text in published.items()}
        outcome.parts.append(part)
        # The upload is a later step of the job, which a runner that died never reaches.
        if step.files and ended.status != -SIGKILL:
            self.world.repo.add_artifact(step.outputs["artifact-name"], step.files, run=trigger.run)

        reports = [*step.folder.glob("temp/*/report.json")]
        if reports:
            records = disk.records_at(reports[0])
            part.answers, part.attempts = disk.answers_in(records), disk.attempts_in(records)
        elif number:
            part.answers, part.attempts = outcome.parts[0].answers, outcome.parts[0].attempts
        return part

    def _inspect_github(self, outcome):
        repo = self.world.repo
        if "system1-ledger" in repo.branches:
            for name, content in repo.files("system1-ledger").items():
                outcome.published[name] = self._marked(content.decode())
        ours = [c for pull in repo.pulls for c in pull.comments if c.author == BOT]
        if len(ours) > 1 or len(repo.issues) > 1:
            outcome.wrong_endings.append(f"{len(ours)} comments, {len(repo.issues)} issues")

    def _marked(self, text):
        return text.replace(self.world.token, CANARY)
