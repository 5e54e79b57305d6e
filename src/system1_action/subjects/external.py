"""A user's own router and guard, each worker's copy in a child process behind its own proxy."""

import json
import signal
import threading
import time
from collections.abc import Collection
from contextlib import ExitStack, suppress
from dataclasses import replace
from math import inf
from pathlib import Path
from typing import Any, NamedTuple, get_args

from system1_action.core.errors import Refusal
from system1_action.core.files import read_text
from system1_action.core.vocabulary import LABELS, ErrorKind, Probe, ThresholdName
from system1_action.corpus.cases import Case, Corpus
from system1_action.providers.endpoint import Endpoint
from system1_action.settings.declared import Settings
from system1_action.settings.loading import DEFAULT_CONFIG, MAX_CONFIG_BYTES, parse_config
from system1_action.subjects.case_requests import CaseRequests
from system1_action.subjects.child import ROLES
from system1_action.subjects.contract import (
    ClosedGate,
    Decision,
    Gate,
    Guard,
    SubjectHost,
    failed_decision,
)
from system1_action.subjects.log import PipedLog
from system1_action.subjects.probes import OPAQUE_TOOL_NAME, evidence_for
from system1_action.subjects.process import Child
from system1_action.subjects.proxy import Proxy
from system1_action.subjects.sdk_prompts import SdkPrompts, is_built_in
from system1_action.subjects.translation import DIALECT_OF_PATH
from system1_action.subjects.workspace import Room, Workspace

LOAD_SECONDS = 120


class _Worker(NamedTuple):
    child: Child
    proxy: Proxy
    room: Room


class ExternalSubject(Guard):
    def __init__(
        self, settings: Settings, endpoint: Endpoint, corpus: Corpus, host: SubjectHost
    ) -> None:
        """Loads the subject once, so that a broken one is refused before any spending."""
        self._settings = settings
        self._endpoint = endpoint
        self._host = host
        cases = (*corpus.cases, *settings.must.cases)
        screened = (c for c in cases if c.task == "screen" and c.split.is_judged)
        self._tool_names = sorted(
            {OPAQUE_TOOL_NAME, *(c.evidence["tool"]["name"] for c in screened)}
        )
        self._lock = threading.Lock()
        self._workers: set[_Worker] = set()
        self._is_closed = False
        self._prompts: SdkPrompts | None = None
        self._free_rooms: list[Room] = []
        homes = (_folder_naming_subject(settings, host.folder), host.folder)
        self._homes = [home.resolve() for home in homes if home]
        with ExitStack() as on_failure:
            self._log = PipedLog(host.log)
            on_failure.callback(self._log.close)
            self._workspace = Workspace(
                host.folder, host.environment, beside=self._homes, stands_for=host.stands_for
            )
            on_failure.callback(self.close)
            worker, self._loaded = self._start()
            self._require_usable(corpus)
            options = self._loaded.get("sdk_options")
            if options and any(map(is_built_in, self._tool_names)):
                self._prompts = SdkPrompts(options, settings, host)
            on_failure.pop_all()
        self._idle = [worker]
        self.name = settings.subject
        has_model = endpoint.provider.has_model
        self.attempts_per_case = settings.max_requests_per_case if has_model else 0
        self.source_sha256 = self._loaded["source_sha256"]
        self.source_files = self._loaded["source_files"]
        # Prefixed, because the subject's httpx or pydantic need not be the meter's.
        self.versions = {f"subject:{name}": v for name, v in self._loaded["versions"].items()}
        if self._prompts:
            self.versions |= self._prompts.versions

    def decide(self, case: Case, probe: Probe | None) -> Decision:
        return self.decide_through(ClosedGate(), case, probe)

    def decide_through(self, gate: Gate, case: Case, probe: Probe | None) -> Decision:
        evidence = evidence_for(case, probe)
        if tool := evidence.get("tool"):  # A user's guard always gets a description, and second.
            evidence["tool"] = {"name": tool["name"], "description": ""} | tool
            if self._prompts and is_built_in(tool["name"]):
                if decision := self._prompts.decision(evidence["tool_call"]):
                    return decision
                evidence["would_prompt"] = True
        if (worker := self._take_worker()) is None:
            return failed_decision(case.task, "interrupted" if self._is_closed else "subject_error")
        gate.wait_for_turn()  # Inside a request, the subject's own timeout would count it.
        case_requests = worker.proxy.case_requests = CaseRequests(
            gate, reverse_options=probe == "option_order"
        )
        mishap: ErrorKind = "subject_error"
        shown = {"task": case.task, "evidence": evidence}
        try:
            reply = worker.child.ask(shown, lambda: case_requests.is_over(self._settings.timeout))
        except TimeoutError:
            reply, mishap = None, "subject_timeout"
        worker.proxy.case_requests = None
        attempt = reply and reply["attempt"]
        if not reply and mishap == "subject_error" and worker.child.exit_status() == -signal.SIGSYS:
            attempt = "start a process, from native code"
        if reply is None or reply["is_busy"]:
            # Work that outlives its case must not send requests in the name of the next.
            self._retire(worker)
        else:
            self._idle.append(worker)
        case_requests.close(reply["decided_at"] if reply else inf)

        label = next((name for name in LABELS[case.task] if reply and reply["label"] == name), None)
        if attempt:
            label, mishap = None, "side_effect"
        mishap = "interrupted" if self._is_closed else mishap
        unread = self._unread(reply["unread"] if reply else ())
        thresholds = self._settings.thresholds
        if "route_minimum" in unread:
            thresholds = replace(thresholds, route_minimum=0)
        decision = case_requests.decision(case.task, label, mishap, thresholds)
        if reply:
            edited = reply["edited"] and not decision.error_kind
            decision = decision._replace(edited=edited, unmetered=reply["unmetered"], unread=unread)
        if attempt:
            decision = decision._replace(reason=f"It tried to {worker.room.as_at_home(attempt)}.")
        if decision.error_kind:
            opened = "" if decision.fallback else f"; the guard FAILED OPEN and chose {label}"
            why = f": {decision.reason!r}" if decision.reason else ""
            self._log.note(f"case {case.id!r} failed with {decision.error_kind}{opened}{why}")
        return decision

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            workers, self._workers = self._workers, set()
            for worker in workers:
                worker.child.kill()
            self._workspace.close()
            self._log.close()
        if self._prompts:
            self._prompts.close()
        for worker in workers:
            # Each takes a moment to stop, and there may be hundreds.
            threading.Thread(target=worker.proxy.close, daemon=True).start()

    def _unread(self, names: Collection[str]) -> tuple[ThresholdName, ...]:
        """The thresholds that it has not taken from its context, nor from the settings file."""
        config = (self._settings.config or DEFAULT_CONFIG).name
        if any(name.rpartition("/")[2] == config for name in self.source_files):
            return ()
        return tuple(name for name in get_args(ThresholdName) if name in names)

    def _require_usable(self, corpus: Corpus) -> None:
        name, log = self._settings.subject, self._host.log
        if problem := self._loaded.get("problem"):
            details = f"Details are in {log}." if log else "`system1 run` keeps a log of details."
            raise Refusal(f"subject {name}: {problem} No request was sent. {details}")
        split = self._settings.split
        lacking = {case.task for case in corpus.split(split)} - {*self._loaded["tasks"]}
        if task := min(lacking, default=None):
            raise Refusal(
                f"subject {name}: has no {ROLES[task]}, but the {split} split has {task} cases. "
                "No request was sent. Return one from the factory, or use a corpus without them."
            )
        if self._settings.must.cases and "screen" not in self._loaded["tasks"]:
            raise Refusal(
                f"subject {name}: has no guard, but [must] lists calls. No request was sent. "
                "Return one from the factory, or remove [must]."
            )

    def _take_worker(self) -> _Worker | None:
        with suppress(IndexError):
            while not (worker := self._idle.pop()).child.is_alive:
                self._retire(worker)
            return worker
        try:
            worker, loaded = self._start()
        except (OSError, Refusal):
            self._log.note("no process could be started for the guard")
            return None
        if loaded == self._loaded:
            return worker
        self._log.note("the guard no longer loads, or it changed during the run")
        self._retire(worker)
        return None

    def _start(self) -> tuple[_Worker, dict[str, Any]]:
        with self._lock:
            if self._is_closed:
                raise OSError("the run is over")
            room = self._free_rooms.pop() if self._free_rooms else self._workspace.new_room()
            proxy = Proxy(self._endpoint, self._log.note, self._settings.max_requests_per_case)
            keys = (spoken.key_variable for spoken in DIALECT_OF_PATH.values())
            variables = {key: proxy.token for key in (*keys, "OPENAI_API_KEY") if key}
            variables |= {"TYPESAFE_BASE_URL": proxy.url, "OPENAI_BASE_URL": f"{proxy.url}/v1"}
            try:
                log = self._log.sink.fileno()
                child = Child(self._workspace, room, self._host.environment, variables, log)
            except OSError:
                proxy.close()
                raise
            self._workers.add(worker := _Worker(child, proxy, room))
        deadline = time.monotonic() + LOAD_SECONDS
        try:
            loaded = worker.child.ask(self._briefing(worker), lambda: time.monotonic() > deadline)
        except TimeoutError:
            loaded = {"problem": f"did not load within {LOAD_SECONDS} seconds."}
        # The same in every room, so that a change of the subject can be told.
        loaded = json.loads(room.as_at_home(json.dumps(loaded, ensure_ascii=False)))
        return worker, loaded or {"problem": "ended its process while loading."}

    def _briefing(self, worker: _Worker) -> dict[str, Any]:
        proxy, room, url = worker.proxy, worker.room, self._endpoint.url
        paths = [path for home in self._homes for path in (home, home / "src")]
        paths = [*dict.fromkeys(map(room.path, (*paths, *self._host.import_paths)))]
        addresses = [(host, 443) for spoken in DIALECT_OF_PATH.values() for host in spoken.hosts]
        if self._endpoint.provider.has_address:
            addresses.append((url.host, url.port or (443 if url.scheme == "https" else 80)))
        return {
            "subject": self._settings.subject,
            "import_paths": [str(path) for path in paths if path.is_dir()],
            "copies": {name: room.relocated(name) for name in self._workspace.names},
            "scratch": [str(folder) for folder in room.writable],
            "proxy_address": proxy.server_address,
            "provider_addresses": addresses,
            "context": {
                "base_url": proxy.url,
                "token": proxy.token,
                "model": self._endpoint.model,
                "risk_threshold": self._settings.risk_threshold,
                "ask_threshold": self._settings.ask_threshold,
                "route_minimum": self._settings.route_minimum,
                "tool_names": self._tool_names,
            },
        }

    def _retire(self, worker: _Worker) -> None:
        with self._lock:
            if worker not in self._workers:
                return
            self._workers.remove(worker)
            worker.child.kill()
            with suppress(OSError):
                worker.room.reset()
                self._free_rooms.append(worker.room)
        worker.proxy.close()


def _folder_naming_subject(settings: Settings, working_folder: Path) -> Path | None:
    """The folder of the settings file, if that names the subject, which is looked for there too."""
    if settings.config is None:
        return None
    path = working_folder / settings.config
    with suppress(Refusal):  # The action may have read the file from elsewhere than the checkout.
        named = parse_config(read_text(path, limit=MAX_CONFIG_BYTES), name=str(path))
        return path.parent if named.get("subject") == settings.subject else None
    return None
