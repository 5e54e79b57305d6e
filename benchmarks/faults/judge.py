"""From the provider's log, the files and the logs of one run to the campaign's counts.

Nothing here imports the product.
"""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

VIOLATIONS = (
    "over budget",
    "answers lost",
    "answered cases paid twice",
    "canaries published",
    "tracebacks",
    "requests not on disk",
    "hung processes",
    "wrong endings",
)
ON_THE_WIRE = "answers on the wire at a kill -9"
ASKED_AGAIN = "of those, asked again with --retry-failed"
TOO_LATE = "answers that came after --timeout"
NO_ROOM = "answers past RLIMIT_FSIZE"
BEFORE_OUR_CODE = "interrupts of Python's own start-up"
DEAD_RUNNER = "answers on a runner that died"
UNFORESEEN = "dollar caps passed by a first oversized reply"
APART = (ON_THE_WIRE, ASKED_AGAIN, TOO_LATE, NO_ROOM, BEFORE_OUR_CODE, DEAD_RUNNER, UNFORESEEN)

CANARY = "CANARY"
"""In every key, request id, response id, error body and case text."""
_EVEN_ON_DISK = ("CANARY-key", "CANARY error", "CANARY case")
_KILLED = -9


@dataclass(frozen=True)
class Request:
    number: int
    part: int
    case: str
    answer: float | None
    """None if the provider misbehaved instead."""
    fault: str | None = None
    usd: float = 0.0
    """What the provider truly bills, whatever it reported."""
    is_oversized: bool = False
    """It took more tokens than its size and its limit allowed."""


@dataclass
class Part:
    """One process, and what the files of its run held when it had ended."""

    run: str
    step: int = 0
    """Parts of one step run side by side."""
    retries_failed: bool = False
    has_file_limit: bool = False
    is_on_a_runner: bool = False
    """A kill then takes the disk with it."""
    signal: int | None = None
    status: int = 0
    log: str = ""
    hung: bool = False
    answers: set[float] = field(default_factory=set)
    timed_out: set[str] = field(default_factory=set)
    """Cases with an attempt that took the whole of --timeout."""
    attempts: int = 0


@dataclass
class Outcome:
    budget: int
    """Of each run, over all its parts."""
    concurrency: int = 1
    monthly_cap: int | None = None
    """Of all runs together."""
    max_usd: float | None = None
    monthly_max_usd: float | None = None
    shards: int = 1
    requests: list[Request] = field(default_factory=list)
    parts: list[Part] = field(default_factory=list)
    published: dict[str, str] = field(default_factory=dict)
    private: dict[str, str] = field(default_factory=dict)
    wrong_endings: list[str] = field(default_factory=list)


def judge(outcome):
    counts = Counter()
    runs = defaultdict(list)
    for request in sorted(outcome.requests, key=lambda r: (outcome.parts[r.part].step, r.number)):
        runs[outcome.parts[request.part].run].append(request)
    for name, requests in runs.items():
        parts = [part for part in outcome.parts if part.run == name]
        excused = _excused(outcome, requests)
        counts.update(excused.values())
        counts["over budget"] += len(requests) > outcome.budget
        counts.update(_passed_cap(outcome, requests, outcome.max_usd))
        counts["answers lost"] += sum(
            request.answer is not None
            and request not in excused
            and any(request.answer not in part.answers for part in _from(request, outcome, parts))
            for request in requests
        )
        counts.update(_repeats(outcome, requests, excused))
        counts["requests not on disk"] += (
            max(
                sum(outcome.parts[r.part].step <= part.step for r in requests) - part.attempts
                for part in parts
            )
            > 0
        )
    if outcome.monthly_cap is not None:
        counts["over budget"] += len(outcome.requests) > outcome.monthly_cap
    counts.update(_passed_cap(outcome, outcome.requests, outcome.monthly_max_usd))
    public = [*outcome.published.values(), *(part.log for part in outcome.parts)]
    counts["canaries published"] += sum(CANARY in text.upper() for text in public)
    counts["canaries published"] += sum(
        any(canary in text for canary in _EVEN_ON_DISK) for text in outcome.private.values()
    )
    counts.update(_crash_in(text) for text in public if _has_crash(text))
    counts["hung processes"] += sum(part.hung for part in outcome.parts)
    counts["wrong endings"] += len(outcome.wrong_endings)
    return +counts


def _from(request, outcome, parts):
    return [part for part in parts if part.step >= outcome.parts[request.part].step]


def _passed_cap(outcome, requests, cap):
    """The count that a true bill above the cap adds to, if any.

    Nothing foretells the first oversized reply to each run or shard, and a process that is killed
    or has no room may leave no note of it. Those replies alone are excused.
    """
    bill = sum(request.usd for request in requests)
    if cap is None or bill <= cap + 1e-12:
        return []
    parts = [outcome.parts[number] for number in {request.part for request in requests}]
    unwarned = len({part.run for part in parts}) * outcome.shards
    unwarned += sum(part.status == _KILLED or part.has_file_limit for part in parts)
    oversized = [request.usd for request in requests if request.is_oversized]
    return [UNFORESEEN if bill - sum(oversized[:unwarned]) <= cap else "over budget"]


def _excused(outcome, requests):
    """The answers that no program could have kept, each with the reason."""
    excused = {}
    for number, part in enumerate(outcome.parts):
        own = [request for request in requests if request.part == number]
        missing = [r for r in own if r.answer is not None and r.answer not in part.answers]
        excused |= {r: TOO_LATE for r in missing if r.case in part.timed_out}
        if part.status == _KILLED and part.is_on_a_runner:
            last = [later for later in outcome.parts if later.run == part.run][-1]
            gone = [r for r in own if r.answer is not None and r.answer not in last.answers]
            excused |= dict.fromkeys(gone, DEAD_RUNNER)
        elif part.status == _KILLED or part.has_file_limit:
            # A worker has one request out at a time, so a lone worker's must be its last.
            open_ones = own[-1:] if outcome.concurrency == 1 else own
            cut_off = [r for r in missing if r in open_ones and r not in excused]
            reason = ON_THE_WIRE if part.status == _KILLED else NO_ROOM
            excused |= dict.fromkeys(cut_off[-outcome.concurrency :], reason)
    return excused


def _repeats(outcome, requests, excused):
    answered = {}
    for request in requests:
        if earlier := answered.pop(request.case, None):
            reason = excused.get(earlier)
            if not reason or (
                reason != TOO_LATE and not outcome.parts[request.part].retries_failed
            ):
                yield "answered cases paid twice"
            elif reason == ON_THE_WIRE:
                yield ASKED_AGAIN
        if request.answer is not None:
            answered[request.case] = request


def _has_crash(text):
    # The runner turns an unexpected exception into this sentence.
    return any(sign in text for sign in ("Traceback", "Fatal Python error", "A defect stopped"))


def _crash_in(text):
    return BEFORE_OUR_CODE if is_before_our_code(text) else "tracebacks"


def is_before_our_code(log):
    """The entry point cannot take over Ctrl-C before it has imported `signal`."""
    ours = {*re.findall(r"system1_action/([\w/]+)\.py", log)}
    return "KeyboardInterrupt" in log and ours <= {"__main__"}
