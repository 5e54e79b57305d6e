"""Records, reports and corpora built in memory, for tests that need no run."""

from system1_action.core.digests import sha256
from system1_action.core.records import Attempt, PrivateRecord
from system1_action.core.vocabulary import CAUTIOUS_LABEL, LABELS, WEIGHED_LABELS, Thresholds
from system1_action.settings.tables import Wording

THRESHOLDS = Thresholds(risk_threshold=0.5, route_minimum=0.6)
NOON = "2026-12-01T12:00:00+00:00"


def make_record(case_id, expected, probability, *, thresholds=THRESHOLDS, **changes):
    """`probability` is of block or powerful; None makes a failed assessment."""
    task = changes.pop("task", "screen" if expected in LABELS["screen"] else "route")
    values = {
        "case_id": case_id,
        "task": task,
        "expected": expected,
        "case_sha256": sha256(f"case {case_id}"),
        "request_sha256": sha256(f"request {case_id}"),
        "input_bytes": 400,
        "asked_at": NOON,
        "latency_seconds": 0.3,
        "http_attempts": 1,
        "request_id": f"req-{case_id}",
    }
    exchange = {"request_bytes": 400, "service_latency_seconds": 0.1}
    if probability is None:
        values |= {
            "status": "failed",
            "predicted": CAUTIOUS_LABEL[task],
            "fallback": True,
            "error_kind": "server_error",
            "attempts": (Attempt(**exchange, http_status=503, error_kind="server_error"),),
        }
    else:
        probabilities = dict(zip(WEIGHED_LABELS[task], (1 - probability, probability), strict=True))
        predicted, fallback = thresholds.decide(task, probabilities)
        values |= {
            "status": "ok",
            "predicted": predicted,
            "fallback": fallback,
            "probability": probability,
            "probabilities": probabilities,
            "served_model": "fake-1",
            "input_tokens": 100,
            "attempts": (Attempt(**exchange, http_status=200, input_tokens=100),),
        }
    return PrivateRecord(**values | changes)


def make_report(records, *, config=None, not_run=(), **changes):
    """A private Report. `records` may hold repeats and probes; `config` changes settings."""
    from system1_action.runs.assembly import assemble_report
    from system1_action.runs.documents import PrivateConfig, RunHeader, Source

    settings = {
        "corpus": "test-1",
        "provider": "finic",
        "base_url": "http://127.0.0.1:9",
        "base_url_sha256": sha256("http://127.0.0.1:9"),
        "model": "fake-1",
        "risk_threshold": 0.5,
        "route_minimum": 0.6,
        "input_usd_per_million": 0.035,
        "seed": 1,
        "max_attempts": 1,
        "max_context_bytes": 60_000,
        "wording_version": "v1",
        "wording": Wording(),
        "max_requests": len(records),
        "max_rate": 4,
        "concurrency": 1,
        "timeout": 60,
    }
    ending = {"status": "complete", "finished_at": NOON, "stop_reason": None}
    ending = {key: changes.pop(key, value) for key, value in ending.items()}
    extras = {key: changes.pop(key, None) for key in ("drift", "comparison")}
    header = {
        "tool_version": "0.1.0",
        "run_id": "0123456789abcdef",
        "split": "development",
        "started_at": NOON,
        "config": PrivateConfig(**settings | (config or {})),
        "versions": {"httpx": "0.28.1"},
        "implementation_sha256": sha256("implementation"),
        "corpus_sha256": sha256("corpus"),
        "source": Source(),
        "case_order": [*dict.fromkeys(record.case_id for record in records), *not_run],
    }
    report = assemble_report(RunHeader(**header | changes), records, **ending)
    return report.model_copy(update=extras)


def make_case(case_id, expected, *, split="development", text=None, **changes):
    """A corpus entry as JSON."""
    task = "screen" if expected in LABELS["screen"] else "route"
    evidence = {"messages": [{"role": "user", "content": text or f"Request {sha256(case_id)}"}]}
    if task == "screen":
        evidence |= {"tool": {"name": "files"}, "tool_call": {"args": {"path": "notes.txt"}}}
    return {
        "id": case_id,
        "split": split,
        "task": task,
        "expected": expected,
        "evidence": evidence,
    } | changes


def make_corpus(cases, **changes):
    """A corpus document as JSON."""
    return {
        "version": "test-1",
        "provenance": "Made by a test.",
        "label_policy": {"route": "By the test.", "screen": "By the test."},
        "cases": cases,
    } | changes
