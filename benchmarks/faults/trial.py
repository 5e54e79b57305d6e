"""Playing one scenario as a user would: run, meet a fault, resume, and publish."""

import json
import random
import threading
from collections import Counter
from pathlib import Path
from signal import SIGKILL, Signals

from benchmarks.faults import HANG_SECONDS, disk, inside
from benchmarks.faults.judge import Outcome, Part, is_before_our_code
from benchmarks.faults.provider import FaultyProvider, key_for

from support.billing import CHAT_FLAGS, INPUT_USD_PER_MILLION, PRICE_FLAGS
from support.builders import make_case, make_corpus
from support.command import run_arguments
from support.suites import LABELS

# A log there may be public, while your own terminal shows the cases.
_IN_CI = {"CI": "true"}
_OUTPUT = "report.json"
_SUBJECT = Path(__file__).with_name("subject.py")
_FILE_STEPS = {"start-up": 24, "the report": 14}
_COLD_START_SECONDS = 1.0


def play(scenario, forker, *, may_mount=True):
    """The outcome to judge, and a count of what really happened."""
    small = may_mount and any(step.trouble == "full disk" for step in scenario.steps)
    with disk.scratch(small=small) as folder, FaultyProvider(scenario.seed) as provider:
        return _Trial(scenario, forker, folder, provider).play()


class _Trial:
    def __init__(self, scenario, forker, folder, provider):
        self.scenario, self.forker, self.folder, self.provider = scenario, forker, folder, provider
        self.rng = random.Random(scenario.seed)
        self.outcome = Outcome(
            budget=scenario.budget, concurrency=scenario.concurrency, shards=scenario.shards
        )
        self.happened = Counter([f"run: {scenario.kind}"])
        self.happened["run: in shards"] += scenario.shards > 1
        self.happened["run: with a subject"] += scenario.has_subject
        self.output = _OUTPUT
        self.shards = {
            f"shard{index}/{_OUTPUT}": f"{index}/{scenario.shards}"
            for index in range(1, scenario.shards + 1)
            if scenario.shards > 1
        }
        """By output, until they are merged."""
        self.beside = []
        """The other shards, which run while one meets its fault."""
        self.split = "heldout" if scenario.kind == "held-out" else "development"
        self.flags = [
            *("--corpus", "corpus.json", *PRICE_FLAGS),
            *(CHAT_FLAGS if scenario.is_chat else ()),
            *("--max-requests", scenario.budget, "--max-attempts", scenario.attempts),
            *("--concurrency", scenario.concurrency, "--max-rate", scenario.rate),
        ]

    def play(self):
        self._prepare()
        for number, step in enumerate(self.scenario.steps):
            self._suffer(step, number)
            if self.rng.random() < 0.4:
                self._publish(f"after step {number}")
        self.provider.faults = {}
        if self.shards:
            self._finish_shards()
        else:
            self._finish(len(self.scenario.steps))
        self._publish("at the end")
        self.outcome.requests = [*self.provider.log]
        self.outcome.published["the host of the redirects"] = self.provider.sent_elsewhere
        for path in self.folder.rglob("*"):
            if path.is_file() and path.name != "corpus.json":
                # A ledger can lie on a public branch. The folder's reports are no part of it.
                is_public = ".system1" in path.parts and "reports" not in path.parts
                texts = self.outcome.published if is_public else self.outcome.private
                texts[str(path)] = path.read_text(errors="replace")
        self.happened.update(f"provider: {r.fault}" for r in self.provider.log if r.fault)
        return self.outcome, self.happened

    def _prepare(self):
        scenario = self.scenario
        counts = {"development": 2} | {self.split: scenario.cases}
        cases = [
            make_case(name, LABELS[number % 4], split=split, text=f"{name} CANARY case")
            for split, count in counts.items()
            for number in range(count)
            if (name := f"{split[0]}{number:03}")
        ]
        (self.folder / "corpus.json").write_text(json.dumps(make_corpus(cases)))
        if scenario.has_subject:
            (self.folder / "subject.py").write_text(_SUBJECT.read_text())
            self.flags += ["--subject", "subject:build"]
        if scenario.kind == "held-out":
            # Another model's name rightly ends such a run, and discards its answers.
            self.provider.echoes_as_model = False
            freezing = run_arguments(self.provider, *self.flags, output="freeze.json")
            env = {"FINIC_API_KEY": key_for(0)}
            ended = self.forker.start(freezing, folder=self.folder, env=env).wait(HANG_SECONDS)
            assert ended.status == 0, ended.log
            self.provider.log.clear()
            self.provider.requests.clear()
            self.flags += ["--freeze-from", "freeze.json"]
        elif scenario.kind == "monthly cap":
            self.outcome.monthly_cap = scenario.budget + self.rng.choice([0, 5, scenario.budget])
            self.flags += ["--monthly-max-requests", self.outcome.monthly_cap]
        elif scenario.kind.endswith("dollar cap"):
            self.happened[f"usage: {scenario.habit}"] += 1
            cap = scenario.cases * scenario.tokens_per_case * INPUT_USD_PER_MILLION / 1e6
            name = "max_usd" if scenario.kind == "dollar cap" else "monthly_max_usd"
            setattr(self.outcome, name, cap)
            self.flags += [f"--{name.replace('_', '-')}", cap]
        self.flags += ["--timeout", scenario.timeout]
        self.provider.faults = scenario.provider_faults
        self.provider.habit, self.provider.habit_from = scenario.habit, scenario.habit_from

    def _suffer(self, step, number):
        if self.shards:
            self.output, *others = self.rng.sample([*self.shards], len(self.shards))
            self.beside = [
                self._start(number, self._resuming(False, other), other)
                for other in others
                if self.rng.random() < 0.6
            ]
        flags = self._resuming(step.retries_failed)
        if step.trouble == "signal":
            self._signalled(step, number, flags)
        elif step.trouble == "full disk":
            self._on_a_full_disk(step, number, flags)
        elif step.trouble == "rival":
            self._with_a_rival(step, number, flags)
        elif step.trouble == "jumping clock":
            jump = (f"{inside.__name__}:jump_the_clock", {"seed": step.when})
            self._await(self._start(number, flags, prepare=[jump]))
            self.happened["jumping clock"] += 1
        else:
            self._await(self._start(number, flags))

    def _signalled(self, step, number, flags):
        struck = []
        if step.moment in _FILE_STEPS:
            keywords = {
                "number": step.signal,
                "step": int(step.when * _FILE_STEPS[step.moment]),
                "while_reporting": step.moment == "the report",
            }
            hook = (f"{inside.__name__}:signal_at_file_step", keywords)
            started = self._start(number, flags, prepare=[hook])
        else:
            is_cold, is_started = step.moment == "a cold start", threading.Event()
            delay = step.when * _COLD_START_SECONDS if is_cold else self.rng.uniform(0, 0.006)
            timer = threading.Timer(
                delay, lambda: is_started.wait() and struck.append(started[1].signal(step.signal))
            )
            self._at_a_request(step, (lambda: None) if is_cold else timer.start)
            started = self._start(number, flags, cold=is_cold)
            is_started.set()
            if is_cold:
                timer.start()
        started[0].signal = step.signal
        (part,) = self._await(started)
        if any(struck) or inside.STRUCK in part.log:
            self.happened[f"{Signals(step.signal).name} during {step.moment}"] += 1

    def _on_a_full_disk(self, step, number, flags):
        if not self.folder.is_mount():
            started = self._start(number, flags, limits={"FSIZE": int(step.when * 30_000)})
            started[0].has_file_limit = True
        elif step.moment == "mid-run":
            self._at_a_request(step, lambda: disk.fill(self.folder))
            started = self._start(number, flags)
        else:
            disk.fill(self.folder, leave=int(step.when * 250_000))
            started = self._start(number, flags)
        (part,) = self._await(started)
        disk.make_room(self.folder)
        if any(sign in part.log for sign in ("No space left", "File too large", "disk")):
            self.happened[f"full disk: {'RLIMIT_FSIZE' if part.has_file_limit else 'ENOSPC'}"] += 1

    def _with_a_rival(self, step, number, flags):
        """Where the ledger binds two runs together, the rival may have an output of its own."""
        is_apart = self.scenario.kind.startswith(("held-out", "monthly")) and step.when < 0.6
        is_apart &= not self.shards
        elsewhere = f"rival{number}/{_OUTPUT}"
        theirs = {"flags": [], "output": elsewhere} if is_apart else {"flags": flags}
        orders = self.rng.sample([{"flags": flags}, theirs], 2)
        self._await(*(self._start(number, **order) for order in orders))
        self.happened[f"two processes on one {'ledger' if is_apart else 'output'}"] += 1
        if is_apart and self.split == "heldout" and self._has_lost_to(elsewhere):
            self.output = elsewhere  # The rival claimed the cases first, so its run is the run.

    def _has_lost_to(self, rival):
        """A run that was stopped before it asked anything holds no claim."""
        own, theirs = (disk.records_at(self.folder / output) for output in (self.output, rival))
        return not self._has_begun() or (theirs and not own)

    def _finish_shards(self):
        """Both ways that the manual gives: resume each shard, or resume the merged report."""
        number, resumes_each = len(self.scenario.steps), self.rng.random() < 0.5
        for output in self.shards:
            self.output = output
            if resumes_each or not (self.folder / self.output).exists():
                last = self._resume(number)
                number += 2
                if not (self.folder / self.output).exists() and self._is_capped(last):
                    self.happened["ended at its cap"] += 1
                    return
        merging = ["merge", *self.shards, "--output", _OUTPUT]
        ended = self.forker.start(merging, folder=self.folder, env=_IN_CI).wait(HANG_SECONDS)
        self.outcome.published["merge"] = ended.log
        if ended.status not in (0, 1, 3):
            self.outcome.wrong_endings.append(f"`merge`: {ended.log}")
        self.shards, self.output = {}, _OUTPUT
        self._finish(number)

    def _resume(self, number):
        (last,) = self._await(self._start(number, self._resuming(False)))
        if last.status == 2 and "`resume`" in last.log:
            # Only the ledger knows of this run, and the refusal says how to go on.
            (last,) = self._await(self._start(number + 1, ["--resume"]))
        return last

    def _is_capped(self, last):
        return self.scenario.kind.endswith("cap") and (
            last.status == 3 or any(cap in last.log for cap in ("monthly-max", "max-usd"))
        )

    def _finish(self, number):
        """With the faults gone, one resume must complete the run, unless a cap forbids it."""
        last = self._resume(number)
        records = disk.records_at(self.folder / self.output)
        is_clean = all(record["status"] == "ok" for record in records)
        if self._is_capped(last):
            self.happened["ended at its cap"] += 1
        elif (len(records), last.status) != (self.scenario.cases, 0 if is_clean else 1):
            self.outcome.wrong_endings.append(f"{len(records)} records, exit {last.status}")

    def _publish(self, moment):
        if not (self.folder / self.output).exists():
            return
        form = self.rng.choice(["redacted", "redacted", "evidence", "markdown", "junit"])
        ended = self.forker.start(
            ["report", self.output, "--format", form], folder=self.folder, env=_IN_CI
        ).wait(HANG_SECONDS)
        self.outcome.published[f"{form} {moment}"] = ended.log
        if ended.status != 0:
            self.outcome.wrong_endings.append(f"`report` {moment}: {ended.log}")
        elif form == "redacted":
            on_disk = disk.answers_in(disk.records_at(self.folder / self.output))
            if disk.answers_in(json.loads(ended.log)["records"]) != on_disk:
                self.outcome.wrong_endings.append(f"`report` {moment} differs from the files")

    def _has_begun(self, output=None):
        paths = (self.folder / f"{output or self.output}{end}" for end in ("", ".journal"))
        return any(path.exists() and path.stat().st_size for path in paths)

    def _resuming(self, retries_failed, output=None):
        return ["--resume", *["--retry-failed"] * retries_failed] * self._has_begun(output)

    def _at_a_request(self, step, action):
        """Call `action` once, when the next process is this far through what is left."""
        asked = len({request.case for request in self.provider.log})
        left = max(1, (self.scenario.cases - asked) // self.scenario.shards)
        actions = iter([*[None] * int(step.when * left), action])
        own = len(self.outcome.parts)

        def on_request(part):
            if part == own and next(actions, None):
                action()

        self.provider.on_request = on_request

    def _start(self, step, flags, output=None, **options):
        output = output or self.output
        # Held-out cases are one run, whatever the output, and so are shards.
        run = _OUTPUT if self.split == "heldout" or self.shards else output
        shard = ["--shard", self.shards[output]] if self.shards else []
        part = Part(run=run, step=step, retries_failed="--retry-failed" in flags)
        env = dict.fromkeys(["FINIC_API_KEY", "OPENAI_API_KEY"], key_for(len(self.outcome.parts)))
        self.outcome.parts.append(part)
        self.happened.update(["processes", *flags])
        arguments = run_arguments(
            self.provider, *self.flags, *flags, *shard, split=self.split, output=output
        )
        return part, self.forker.start(arguments, folder=self.folder, env=env | _IN_CI, **options)

    def _await(self, *started):
        everyone, self.beside = [*started, *self.beside], []
        for part, child in everyone:
            ended = child.wait(HANG_SECONDS)
            part.status, part.log, part.hung = ended.status, ended.log, ended.hung
            self.happened["peak bytes"] = max(self.happened["peak bytes"], ended.peak_bytes)
            if part.status not in (0, 1, 2, 3, 4, -(part.signal or SIGKILL)):
                self.outcome.wrong_endings.append(f"exit {part.status}")
        for part, _ in everyone:
            never_started = is_before_our_code(part.log)  # Python's own exit 1 on Ctrl-C.
            if part.status in (0, 1) and "Report: " not in part.log and not never_started:
                self.outcome.wrong_endings.append(f"exit {part.status} without a report")
            self._read_the_files(part)
        return [part for part, _ in started]

    def _read_the_files(self, part):
        rivals = [*self.folder.glob("rival*")] if self.split == "heldout" else []
        copies = map(disk.records_at, [self.folder / part.run, *(r / _OUTPUT for r in rivals)])
        of_shards = [r for output in self.shards for r in disk.records_at(self.folder / output)]
        for records in (*copies, of_shards):
            part.answers |= disk.answers_in(records)
            part.attempts = max(part.attempts, disk.attempts_in(records))
            part.timed_out |= {
                record["case_id"]
                for record in records
                for attempt in record.get("attempts", [])
                if (attempt.get("service_latency_seconds") or 0) >= self.scenario.timeout
            }
