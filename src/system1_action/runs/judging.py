"""`judge(guard, cases)`: what a guard decides, as a run."""

import os
from collections.abc import Callable, Mapping, Sequence
from importlib.metadata import version

from system1_action.core.digests import sha256
from system1_action.core.errors import Refusal
from system1_action.core.records import timestamp
from system1_action.core.stop import Stop
from system1_action.corpus.cases import Case, Corpus
from system1_action.providers.contract import Provider
from system1_action.runs.asks import asks_of, shuffled
from system1_action.runs.assembly import assemble_report
from system1_action.runs.documents import PrivateConfig, Report, RunHeader, Source
from system1_action.runs.implementation import implementation_sha256
from system1_action.runs.must import must_asks
from system1_action.runs.probing import probe_asks
from system1_action.runs.runner import Progress, Runner
from system1_action.runs.steadiness import ask_steadily
from system1_action.settings.declared import Settings
from system1_action.settings.tables import Wording
from system1_action.subjects.contract import Guard
from system1_action.subjects.explanation import digests_of

# What a report says about the model of a guard that has none.
_NO_MODEL: Mapping[str, object] = {
    "provider": "none",
    "model": "none",
    "base_url": "",
    "base_url_sha256": sha256(""),
    "input_usd_per_million": 0.0,
    "output_usd_per_million": 0.0,
    "extra_body_sha256": None,
    "max_rate": None,
}


def judge(
    guard: Guard,
    cases: Sequence[Case],
    settings: Settings | None = None,
    *,
    corpus: Corpus | None = None,
    source: Source | None = None,
    stop: Stop | None = None,
    on_progress: Callable[[Progress], None] = lambda _: None,
) -> Report:
    """Puts the cases to a guard that asks no model. Nothing is sent, and nothing is stored.

    The settings give the repeats, probes, `[must]`, floors and concurrency. `corpus` and `source`
    say in the report where the cases and the guard came from.
    """
    if guard.asks_model:
        raise Refusal("This guard asks a model, so it needs a budget. Judge it with `system1 run`.")
    settings = settings or Settings()
    corpus = corpus or Corpus(version="unnamed", provenance="-", label_policy={}, cases=[*cases])
    ordered = shuffled([case for case in cases if case.task in guard.tasks], settings.seed)
    asks = asks_of(ordered, repeats=settings.repeats) + probe_asks(guard, settings, corpus, ordered)
    asks += must_asks(settings, corpus)
    header = header_of(guard, settings, corpus).model_copy(
        update={"source": source or Source(), "case_order": [case.id for case in ordered]}
    )
    runner = Runner(
        guard, concurrency=settings.concurrency, stop=stop or Stop(), on_progress=on_progress
    )
    ask_steadily(runner, asks)
    status, reason = runner.ending(asks)
    return assemble_report(
        header, runner.records, status=status, stop_reason=reason, finished_at=timestamp()
    )


def header_of(
    guard: Guard,
    settings: Settings,
    corpus: Corpus,
    *,
    provider: Provider | None = None,
    model: Mapping[str, object] = _NO_MODEL,
    versions: Mapping[str, str] | None = None,
) -> RunHeader:
    """A new run's header, still without its cases. The keywords say who answers."""
    ignores_wording = guard.name and settings.wording != Wording()
    resolved = {
        **model,
        "corpus": corpus.version,
        "corpus_path": settings.corpus,
        "wording_version": "unused" if ignores_wording else settings.wording.version,
        "subject": guard.name,
        "hook_agent": guard.agent,
        "agent_mode": guard.agent_mode,
        "unjudged": digests_of(guard.unjudged),
        "must_sha256": settings.must.sha256 if settings.split.is_for_tuning else None,
        "left_out_cases": sum(
            case.task not in guard.tasks for case in corpus.split(settings.split)
        ),
        "subject_sha256": guard.source_sha256,
        "max_requests_per_case": None if guard.knows_requests else guard.attempts_per_case,
    }
    as_given = PrivateConfig.model_fields.keys() - resolved.keys()
    return RunHeader(
        tool_version=version("system1-action"),
        run_id=os.urandom(8).hex(),
        split=settings.split,
        started_at=timestamp(),
        config=PrivateConfig(**{name: getattr(settings, name) for name in as_given} | resolved),
        versions={**(versions or {}), **guard.versions},
        implementation_sha256=implementation_sha256(guard, provider),
        corpus_sha256=corpus.sha256,
        source=Source(),
        case_order=[],
    )
