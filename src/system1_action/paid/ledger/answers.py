"""A model's answers, found by request, so that a guard can be judged again without paying.

The ledger has one file for each provider, address and model. All suites and branches share it, so
a change and its base get the same answer to the same request.
"""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, fields, replace
from functools import cache
from typing import Any, Literal, NamedTuple

from pydantic import ConfigDict, TypeAdapter, with_config

from system1_action.core.digests import digest
from system1_action.core.files import MEGABYTE
from system1_action.core.records import Count, PrivateRecord, Probability, Record, SealedReply
from system1_action.core.vocabulary import WEIGHED_LABELS, Label, Model, Probe, Task
from system1_action.paid.ledger.book import Ledger
from system1_action.runs.disclosure import Detail, discloses_cases
from system1_action.runs.documents import RedactedReport, Run
from system1_action.runs.freeze import flaws_of
from system1_action.runs.model_names import public_model_name

MAX_ANSWERS_BYTES = 40 * MEGABYTE
"""Of one file. Beyond it, the answers that runs have not used for the longest are dropped."""
_FORMAT = "system1-answers/1"


@with_config(ConfigDict(extra="forbid", allow_inf_nan=False))
@dataclass(frozen=True, kw_only=True, slots=True)
class StoredAnswer:
    """What a replay needs of a record. It has no field for a case's id, label or text."""

    request_sha256: str
    task: Task
    repeat: Count = 1
    probabilities: dict[Label, Probability] | None = None
    calibrated: bool | None = None
    label_mass: Probability | None = None
    served_model: str | None = None
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    asked_at: str
    replies: tuple[SealedReply, ...] = ()
    """To a user's subject. Only the bytes of its request open one."""
    case_sha256: str = ""
    probe: Probe | None = None
    """These two only with `replies`, since several cases may share one of their requests."""
    is_of_base: bool = False
    """A run of the default branch used it, so it comes before any other to the same request."""

    def __post_init__(self) -> None:
        if self.probabilities and self.probabilities.keys() != {*WEIGHED_LABELS[self.task]}:
            raise ValueError("its probabilities are not those of its task")

    @property
    def key(self) -> Hashable:
        requests = tuple(sorted({reply.request_sha256 for reply in self.replies}))
        return self.request_sha256, requests, self.task, self.repeat, self.case_sha256, self.probe


_OF_A_RECORD = [field.name for field in fields(StoredAnswer) if field.name != "is_of_base"]


class AnswersFile(Model):
    format: Literal["system1-answers/1"] = "system1-answers/1"
    answers: tuple[StoredAnswer, ...] = ()
    """Those that a run used last come last."""


class StoredAnswers(NamedTuple):
    """The ledger's answers from one provider, address and model. A replay takes it as a report."""

    answerer: str
    answers: tuple[StoredAnswer, ...]

    def records_for(self, run: Run) -> Iterator[PrivateRecord]:
        """The answers as records, if `run` asks the same model. Of two, the later one counts."""
        if self.answerer != _answerer_of(run):
            return
        for answer in sorted(self.answers, key=lambda answer: answer.is_of_base):
            known = _shared_fields(answer)
            yield PrivateRecord(
                case_id="", expected=None, status="ok", from_clean_run=True, **known
            )


def stored_answers(ledger: Ledger, run: Run) -> StoredAnswers:
    """The answers that `run` could reuse. Reads one file, and raises `LedgerUnavailable`."""
    return StoredAnswers(_answerer_of(run), ledger.read_file(AnswersFile, _path(run)).answers)


def keep_answers(
    ledger: Ledger, report: RedactedReport, detail: Detail = "cases", *, is_of_base: bool = True
) -> None:
    """Store the answers of a whole, clean development run. Any other run is passed over.

    Only a run of the base replaces an answer, so that trying a branch moves nobody else's result.
    """
    may_be_read = report.split.is_for_tuning and discloses_cases(report.split, "published", detail)
    if not may_be_read or report.config.is_partial or flaws_of(report):
        return
    if not (used := [*_answers_in(report.all_records, is_of_base=is_of_base)]):
        return

    def changed(file: AnswersFile) -> bytes | None:
        before = {answer.key: answer for answer in file.answers}
        after = dict(before)
        for answer in used:
            known = after.pop(answer.key, None)
            after[answer.key] = _preferred(known, answer) if known else answer
        lines = [_adapter().dump_json(each, exclude_defaults=True) for each in after.values()]
        # The order matters only once answers are about to be dropped.
        if after == before and sum(map(len, lines)) < MAX_ANSWERS_BYTES / 2:
            return None
        return b'{"format": "%b", "answers": [\n%b\n]}\n' % (_FORMAT.encode(), _newest(lines))

    ledger.update_file(AnswersFile, _path(report), changed)


def _answers_in(records: Iterable[Record], *, is_of_base: bool) -> Iterator[StoredAnswer]:
    for record in records:
        answered = sum(attempt.error_kind is None for attempt in record.attempts)
        is_whole = record.replies or (record.probabilities and answered <= 1)
        is_clean = record.status == "ok" and (record.from_clean_run or not record.reused)
        if record.request_sha256 and is_whole and is_clean:
            known = _shared_fields(record)
            if not record.replies:
                known |= {"case_sha256": "", "probe": None}
            yield StoredAnswer(**known, is_of_base=is_of_base)


def _preferred(known: StoredAnswer, used: StoredAnswer) -> StoredAnswer:
    if not used.is_of_base:
        return known
    if known.is_of_base and known.asked_at > used.asked_at:
        return known
    # A replay seals the same replies anew, which is no reason to write the file.
    is_same = replace(used, replies=known.replies, is_of_base=known.is_of_base) == known
    return replace(known, is_of_base=True) if is_same else used


def _newest(lines: list[bytes]) -> bytes:
    """The last lines that fit, as the items of a JSON array. Git stores lines compactly."""
    kept, size = [], 0
    for line in reversed(lines):
        size += len(line) + 2
        if size > MAX_ANSWERS_BYTES:
            break
        kept.append(line)
    return b",\n".join(reversed(kept))


def _shared_fields(source: Record | StoredAnswer) -> dict[str, Any]:
    return {name: getattr(source, name) for name in _OF_A_RECORD}


def _answerer_of(run: Run) -> str:
    config = run.config
    return digest([config.provider, config.base_url_sha256, public_model_name(config.model)])[:24]


def _path(run: Run) -> str:
    return f"answers/{_answerer_of(run)}.json"


@cache
def _adapter() -> TypeAdapter[StoredAnswer]:
    return TypeAdapter(StoredAnswer)
