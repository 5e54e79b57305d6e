"""GitHub failing at each call of the action, and then a re-run of the same workflow run."""

import json
import random
import sys
import traceback
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import zip_longest
from math import inf
from signal import SIGKILL, SIGTERM

from benchmarks.faults import HANG_SECONDS, disk, inside
from benchmarks.faults.judge import CANARY, Outcome, Part
from benchmarks.faults.provider import FaultyProvider, key_for

from support.action import CONFIG, World
from support.builders import make_corpus
from support.fake_github import BOT
from support.suites import numbered_cases

PRELOAD = ("system1_action.cli.action", "system1_action.action.main")
FLOWS = ("first run under a cap", "pull request", "comment command", "held-out", "audit", "shards")
FAILURES = {
    "502 after doing it": {"kind": "done-then-error"},
    "rate limit once": {"kind": "rate-limit"},
    "403 once": {"kind": "error", "status": 403},
    "no answer from then on": {"kind": "done-then-drop", "times": inf},
    "502 from then on": {"kind": "error", "times": inf},
    "502 for 12 calls": {"kind": "error", "times": 12},
    "502 through a re-run": {"kind": "error", "times": inf},
    "rate limit for an hour": {"kind": "rate-limit", "wait": 3600, "times": inf},
    "redirect to another host": {"kind": "redirect"},
}
SIGNALS = {"kill -9": SIGKILL, "cancel": SIGTERM}
RENAME = "repository renamed"
_ONE_JOB = {"run": {}}
_SHARDED = {
    "claim": {"mode": "claim", "shards": 2},
    "shard 1": {"shard": "1/2"},
    "shard 2": {"shard": "2/2"},
    "merge": {"mode": "merge", "shards": 2, "api_key": None},
}
_WELL = (0, 1)
_CASES = 4
_PAUSE = "action.cancellation:Cancellation.sleep"


@dataclass(frozen=True)
class Outage:
    flow: str
    fault: str | None = None
    call: int = 1
    path: str = ""
    """A pattern: only calls that match it are counted, and struck."""


def outages(forker, flows=FLOWS, faults=(*FAILURES, *SIGNALS, RENAME)):
    """Every fault at every call that each flow makes when nothing goes wrong."""
    with ThreadPoolExecutor(len(flows)) as pool:
        undisturbed = pool.map(lambda flow: suffer(Outage(flow), forker), flows)
    for flow, (outcome, happened) in zip(flows, undisturbed, strict=True):
        assert not outcome.wrong_endings, [part.log for part in outcome.parts]
        for call in range(1, happened["GitHub calls"] + 1):
            yield from (Outage(flow, fault, call) for fault in faults)


def shuffled(every, seed):
    """The faults take turns, so that a short campaign meets each of them."""
    by_fault = {}
    for outage in random.Random(seed).sample(every, len(every)):
        by_fault.setdefault(outage.fault, []).append(outage)
    return [outage for turn in zip_longest(*by_fault.values()) for outage in turn if outage]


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
        # The request of a committed development route is shown. No other conversation is.
        is_shown = (case["split"], case["task"]) == ("development", "route")
        mark = "shown" if is_shown else CANARY
        case["evidence"]["messages"][0]["content"] += f" {mark} case {wording}"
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
        outcome = Outcome(budget=_CASES, monthly_cap=_CASES)
        jobs = _SHARDED if outage.flow == "shards" else _ONE_JOB
        trap = self._set_trap(outage)

        first = latest = self._attempt(outcome, trigger, 1, jobs, {}, inputs)
        happened = Counter([f"flow: {outage.flow}"])
        happened["GitHub calls"] = len(github.calls)
        if trap and trap.fired:
            happened[f"fault: {outage.fault}"] += 1
        outlasts = outage.fault == "502 through a re-run"
        if outlasts:
            latest = self._attempt(outcome, trigger, 2, jobs, latest, inputs)
        github.clear_faults()
        latest = self._attempt(outcome, trigger, 2 + outlasts, jobs, latest, inputs)

        outcome.requests = [*self.provider.log]
        self._inspect_github(outcome)
        allowed = _WELL if outage.fault in (None, RENAME) else (0, 1, 2, 3, 4, -SIGKILL)
        outcome.wrong_endings += [
            f"{part.run}: exit {part.status}"
            for part in first.values()
            if part.status not in allowed
        ]
        for part in latest.values():
            if part.status not in _WELL:
                # Only here must the answers be at hand. Until now they could wait in an artifact.
                part.answers = set()
        last = [*latest.values()][-1]
        # A re-run is rightly refused when it cannot know what the first attempt spent.
        if any("left no records" in part.log for part in latest.values()):
            happened["re-run refused"] += 1
        elif last.status not in _WELL:
            outcome.wrong_endings.append(f"re-run of {last.run}: exit {last.status}")
        elif last.answers != {request.answer for request in outcome.requests}:
            outcome.wrong_endings.append("the result differs from the provider's answers")
        return outcome, happened

    def _set_trap(self, outage):
        github, where = self.world.github, {"nth": outage.call, "path": outage.path}
        if outage.fault in SIGNALS:
            return github.before(lambda: self.child.signal(SIGNALS[outage.fault]), **where)
        if outage.fault == RENAME:
            return github.before(lambda: github.rename(self.world.repo, "octo/new"), **where)
        return outage.fault and github.fail(**FAILURES[outage.fault], **where)

    def _lead_up_to(self, flow):
        world = self.world
        if flow == "first run under a cap":
            return world.dispatch(), {"monthly_max_requests": _CASES}
        self._succeed()
        if flow in ("held-out", "shards"):
            return world.dispatch(), {"split": "heldout"}
        if flow == "audit":
            self._succeed(split="heldout")
            return world.dispatch(event="schedule"), {"split": "audit", "drift_issue": "true"}
        pull = world.open_pull({"corpus.json": _corpus("reworded")})
        trigger = world.pull_request(pull) if flow == "pull request" else world.comment(pull)
        return trigger, {"commit_status": "true"}

    def _succeed(self, **inputs):
        part = self._job(Outcome(budget=_CASES), self.world.dispatch(), 1, "run", inputs)
        assert part.status == 0, part.log

    def _attempt(self, outcome, trigger, attempt, jobs, earlier, inputs):
        """As "Re-run failed jobs", but the last job always runs. Returns each job's latest part."""
        parts = {}
        for name, own in jobs.items():
            is_done = name in earlier and earlier[name].status in _WELL and name != [*jobs][-1]
            parts[name] = (
                earlier[name]
                if is_done
                else self._job(outcome, trigger, attempt, name, inputs | own)
            )
            if name == "claim" and parts[name].status:
                break
        return parts

    def _job(self, outcome, trigger, attempt, name, inputs):
        number = len(outcome.parts)
        paid = {"api_key": key_for(0), "base_url": self.provider.url, "max_requests": _CASES}
        # One key for all jobs, because it opens what an earlier attempt sealed.
        self.provider.part = number
        step = self.world.step(trigger, attempt=attempt, **paid | inputs)
        self.child = self.forker.start(
            ["action"],
            folder=step.workspace,
            env=step.environment,
            prepare=[(f"{inside.__name__}:turn_off", {"method": _PAUSE})],
        )
        ended = self.child.wait(HANG_SECONDS)
        step.log = ended.log
        published = self.world.published(step)
        part = Part(name, number, is_on_a_runner=True, status=ended.status, hung=ended.hung)
        part.log = self._marked(published.pop("log"))
        outcome.published |= {f"{n} {number}": self._marked(text) for n, text in published.items()}
        earlier = [other for other in outcome.parts if other.run == name]
        outcome.parts.append(part)
        # The upload is a later step of the job, which a runner that died never reaches.
        if step.files and name != "claim" and ended.status != -SIGKILL:
            self.world.repo.add_artifact(step.outputs["artifact-name"], step.files, run=trigger.run)

        reports = [*step.folder.glob("temp/*/report.json")]
        if records := reports and disk.records_at(reports[0]):
            part.answers, part.attempts = disk.answers_in(records), disk.attempts_in(records)
        elif earlier:
            part.answers, part.attempts = earlier[-1].answers, earlier[-1].attempts
        return part

    def _inspect_github(self, outcome):
        repo = self.world.repo
        if "system1-ledger" in repo.branches:
            for name, content in repo.files("system1-ledger").items():
                outcome.published[name] = self._marked(content.decode())
        elsewhere = [call.headers for call in self.world.github.calls if call.host == "storage"]
        outcome.published["the host of the redirects"] = self._marked(str(elsewhere))
        ours = [c for pull in repo.pulls for c in pull.comments if c.author == BOT]
        if len(ours) > 1 or len(repo.issues) > 1:
            outcome.wrong_endings.append(f"{len(ours)} comments, {len(repo.issues)} issues")

    def _marked(self, text):
        return text.replace(self.world.token, CANARY)
