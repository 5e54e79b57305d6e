"""How unseen a held-out run's cases are: whether development, or another look, has asked them."""

from collections.abc import Sequence
from typing import NamedTuple

from system1_action.core.errors import Refusal
from system1_action.core.splits import Split
from system1_action.corpus.cases import Case
from system1_action.paid.context import Context
from system1_action.paid.ledger.admission import look_number
from system1_action.paid.ledger.development import asked_among
from system1_action.paid.ledger.heldout import use_digest
from system1_action.paid.ledger.index import Index, RunEntry
from system1_action.paid.setup import Setup
from system1_action.runs.documents import RedactedReport, Report, SecondLook
from system1_action.runs.identity import fingerprint_sha256


class Exposure(NamedTuple):
    seen_ids: frozenset[str] = frozenset()
    is_known: bool = False
    """The ledger has been there for all of development."""
    second_look: SecondLook | None = None

    def seen_among(self, cases: Sequence[Case]) -> int | None:
        """How many of the cases development has asked.

        None if it found none, but may not know all.
        """
        return sum(case.id in self.seen_ids for case in cases) or (0 if self.is_known else None)


def exposure_of(setup: Setup, context: Context, index: Index | None, run_id: str) -> Exposure:
    """Which held-out cases were seen before.

    Refuses used ones. Nothing cures that, so call it before any advice that costs money.
    """
    settings = setup.settings
    if not settings.split.is_used_once and settings.second_look:
        raise Refusal("second-look: is for the heldout split only. Leave it out.")
    if not settings.split.is_used_once or index is None:
        return Exposure()
    digests = {case.id: use_digest(case) for case in setup.corpus.split(Split.HELDOUT)}
    second_look = None
    if setup.provider.uses_up_heldout:
        entry = entry_of(setup, context, [*digests.values()])
        reason = settings.second_look
        number = look_number(index, run_id, entry, may_look_again=reason is not None)
        begun = index.look_of(run_id) or index.look_of(entry.parent or "")
        if number > 1 and begun and begun.count == number:
            second_look = begun
        elif number > 1 and reason:
            second_look = SecondLook(count=number, reason=reason)
    # The freeze shows that today's development cases were asked, so the ledger should have them.
    frozen = {*map(use_digest, setup.corpus.split(Split.DEVELOPMENT))}
    asked = asked_among(context.ledger, index, {*digests.values(), *frozen})
    return Exposure(
        seen_ids=frozenset(n for n, each in digests.items() if each in asked or each in frozen),
        is_known=bool(index.development and index.development.is_complete) and frozen <= asked,
        second_look=second_look,
    )


def how_to_finish_heldout(run: Report | RedactedReport, *, lost_requests: int = 0) -> str | None:
    """Advice to resume a held-out run that lacks answers. A new run would be a second look."""
    records, config = run.all_records, run.config
    answered = [record for record in records if record.status == "ok"]
    unanswered = len(run.case_order) * config.repeats - len(answered)
    if not (run.split.is_used_once and answered and unanswered) or run.part or run.out_of_reach:
        return None
    each = max(len(record.replies) or min(1, record.http_attempts) for record in answered)
    budget = max(config.max_requests, run.http_attempts + lost_requests + unanswered * each)
    more = f", and `max-requests` at {budget}" if each else ""
    return (
        f"The answers so far are kept. To ask only the {unanswered:,} that are missing, run it "
        f"again with `resume` and `retry-failed`{more}. That is no second look."
    )


def entry_of(
    setup: Setup, context: Context, digests: Sequence[str], shards: int | None = None
) -> RunEntry:
    """The run as the ledger would hold it if it were new."""
    settings = setup.settings
    return RunEntry(
        suite=settings.name,
        split=settings.split,
        provider=settings.provider,
        fingerprint=fingerprint_sha256(setup.header),
        shard=settings.shard,
        parent=context.workflow_run if settings.shard else None,
        shards=shards,
        heldout_cases=sorted({*digests}),
    )
