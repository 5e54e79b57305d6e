"""What a run is given besides its settings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from system1_action.paid.ledger.answers import StoredAnswers
from system1_action.paid.ledger.book import Ledger
from system1_action.paid.ledger.stores import FolderStore
from system1_action.providers.keys import Key
from system1_action.runs.disclosure import Detail
from system1_action.runs.documents import Document, RedactedReport, Report, Source
from system1_action.runs.publishing import redact
from system1_action.runs.storage import read_document, read_report
from system1_action.settings.declared import Settings


class Freeze(NamedTuple):
    """The development run that this one is to match."""

    document: Document | None
    """None if it was searched for in vain."""
    name: str
    path: Path | None = None
    """None if it was not named, but searched for."""
    obstacles: Sequence[str] = ()
    """Places that could not be searched."""


class EarlierAttempt(NamedTuple):
    """What this job's artifact says of an earlier attempt of the workflow run."""

    report: RedactedReport | None = None
    is_latest: bool = False
    """It is from the attempt just before this one."""
    sent_nothing: bool = False
    """The first attempt ended before any request."""


class Inputs(NamedTuple):
    """Earlier documents, from files or from stored artifacts."""

    freeze: Freeze | None = None
    baseline: RedactedReport | None = None
    expects_baseline: bool = False
    """One was searched for, so floors on the comparison apply even if none was found."""
    reuse: Sequence[Report | RedactedReport | StoredAnswers] = ()
    reused_ledgers: Sequence[Ledger] = ()
    """Their stored answers are reused too."""
    earlier_attempt: EarlierAttempt | None = None
    only_must: bool = False
    """The run asks the calls of `[must]`, and no case."""


@dataclass(frozen=True, kw_only=True)
class Context:
    ledger: Ledger
    api_key: Key | None = None
    source: Source = field(default_factory=Source)
    workflow_run: str | None = None
    """Letters, digits and dashes that name this suite and split in one workflow run. They stay
    the same in a re-run, and the run's records are then always kept in the ledger."""
    is_rerun: bool = False
    detail: Detail = "cases"
    may_quote: Callable[[str], bool] = lambda _: True
    """Whether the readers of the result may see what is in this file."""
    may_change_baseline: bool = True
    """It may replace what later runs are held to: a drift baseline, or a stored answer."""


def read_inputs(settings: Settings) -> Inputs:
    freeze, baseline, reuse = settings.freeze_from, settings.baseline, settings.reuse
    ledgers = ledgers_here(reuse) if reuse and (reuse == settings.state or reuse.is_dir()) else []
    return Inputs(
        freeze=Freeze(read_document(freeze), str(freeze), freeze) if freeze else None,
        baseline=redact(read_report(baseline)) if baseline else None,
        reuse=[read_report(reuse)] if reuse and not ledgers else (),
        reused_ledgers=ledgers,
    )


def ledgers_here(state: Path) -> list[Ledger]:
    """The ledger in this folder, and the workflow's if git has fetched it."""
    from system1_action.paid.ledger.git_store import GitStore

    return [Ledger(store) for store in (FolderStore(state), GitStore.find(Path())) if store]
