"""A case as one line, and what decided it. Records hold no text, so it is looked up here."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache

from system1_action.core.escape import Outside, one_line, visible_text
from system1_action.core.numbers import number
from system1_action.core.records import HookReply, PrivateRecord, Record
from system1_action.core.vocabulary import CAUTIOUS_LABEL
from system1_action.corpus import notation
from system1_action.corpus.cases import Case, Corpus
from system1_action.corpus.conversation import history_of
from system1_action.output.sections import CallText, Identifier
from system1_action.runs.disclosure import discloses_cases
from system1_action.runs.documents import Document, Report
from system1_action.subjects.contract import NO_MATCH

_NO_ANSWER: dict[HookReply | None, str] = {"silent": "silence", "ignored": "ignored by the agent"}


def reasons_of(report: Document) -> list[PrivateRecord]:
    """The records that say why the guard decided so. Only a private report has any."""
    records = report.all_records if isinstance(report, Report) else ()
    return [record for record in records if record.decided_at or record.reason]


class Calls:
    """The text and the reasons that one reader may see. With neither, a case goes by its id."""

    def __init__(
        self,
        corpus: Corpus | None = None,
        records: Iterable[PrivateRecord] = (),
        url_of: Callable[[Case], str | None] = lambda _: None,
    ) -> None:
        """`records` give the guard's reasons."""
        self.has_text = corpus is not None
        self.is_private = bool(corpus and corpus.private)
        self._url_of = url_of
        self._cases = corpus.cases if corpus else []
        self._reasons = {record.key: (record.decided_at, record.reason) for record in records}

    @classmethod
    def to_publish(
        cls,
        corpus: Corpus,
        *,
        is_public: bool,
        must: Sequence[Case] = (),
        url_of: Callable[[Case], str | None] = lambda _: None,
    ) -> "Calls":
        """What anyone may see. An audit asks spent held-out cases too, whose text stays unshown."""
        cases = corpus.cases if is_public and not corpus.private else []
        shown = [*(case for case in cases if discloses_cases(case.split, "published")), *must]
        return cls(replace(corpus, cases=shown), url_of=url_of) if shown else cls()

    def case_of(self, record: Record) -> Case | None:
        """Finds it by content, so that no edited case stands beside an old answer."""
        case = self._by_id.get(record.case_id)
        is_same = case and case.content_sha256 == record.case_sha256
        return case if is_same else self._by_content.get(record.case_sha256)

    def name_of(self, record: Record) -> Outside:
        if (case := self.case_of(record)) is None:
            return Identifier(record.case_id)
        name = CallText(masked_call(case))
        name.url = self._url_of(case)
        return name

    def cause_of(self, record: Record) -> str:
        """The rule, hook or probability behind a decision, or the kind of its failure."""
        place, reason = self._reasons.get(record.key, (None, None))
        reason = reason and _masked(reason)
        said = " ".join((reason or "").split())
        if record.status != "ok":
            return answer_of(record)
        if reason == NO_MATCH:
            return "no hook matches"
        if record.decided_by == "rule":
            rule = reason.partition("\n")[0] if reason else "a rule"
            return Outside(f"{rule}, {place}") if place else Outside(rule)
        if record.decided_by == "hook":
            hook = f"{place or 'a hook'}{_notes(record)}"
            return Outside(f"{hook}: {said}" if said else hook)
        if record.hook_reply == "silent" and record.predicted == "allow" and not said:
            return f"hook was silent{_notes(record)}"
        is_default = record.decided_by == "default" and not record.hook_reply
        answer = "no rule or hook decided" if is_default else answer_of(record)
        return Outside(f"{answer}: {said}") if said else answer

    @cached_property
    def _by_id(self) -> dict[str, Case]:
        return {case.id: case for case in self._cases}

    @cached_property
    def _by_content(self) -> dict[str, Case]:
        return {case.content_sha256: case for case in self._cases}


def call_text(case: Case) -> str:
    """The call as `system1 explain` takes it, or the request that is routed. It is not masked."""
    if case.task != "screen":
        return next((p.text for p in reversed([*history_of(case)]) if p.title == "User"), case.id)
    return notation.call_text(notation.without_remarks(notation.call_of(case)))


def masked_call(case: Case) -> str:
    """The call without its secrets, those too that only an argument's name gives away."""
    from system1_action.core.secrets import Masker, mask

    if case.task == "screen":
        evidence = case.evidence.copy()
        evidence["tool_call"] = {"args": Masker().value(evidence["tool_call"]["args"])}
        case = Case(id=case.id, split=case.split, task=case.task, expected=None, evidence=evidence)
    return mask(call_text(case))


def shortened(text: str, most: int) -> str:
    """Masked, and then cut to fit."""
    return without_middle(_masked(text), most)


@lru_cache(maxsize=256)  # A guard gives the same few reasons again and again.
def _masked(text: str) -> str:
    from system1_action.core.secrets import mask

    return mask(text)


def without_middle(text: str, most: int) -> str:
    """Visible text on one line, of at most `most` characters."""
    line = one_line(text, 12 * len(text) + 100)
    end = (most - 1) // 2
    return line if len(line) <= most else f"{line[: most - 1 - end]}…{line[-end:]}"


def whole(text: str) -> str:
    """The text for a page, where only a call as long as a large file loses its middle."""
    half = notation.MAX_CALL_CHARACTERS // 2
    if (left_out := len(text) - 2 * half) > 0:
        text = f"{text[:half]}\n[{left_out:,} characters left out]\n{text[-half:]}"
    return visible_text(text)


def answer_of(record: Record) -> str:
    if record.status != "ok":
        return (record.error_kind or record.status).replace("subject", "guard").replace("_", " ")
    if record.probability is None:
        instead = _NO_ANSWER.get(record.hook_reply)
        answer = f"{instead}, counted as {record.predicted}" if instead else record.predicted
        return f"{answer}{_notes(record)}"
    return f"p({CAUTIOUS_LABEL[record.task]}) = {number(record.probability)}{_notes(record)}"


def _notes(record: Record) -> str:
    repeat = f" in repeat {record.repeat}" if record.repeat > 1 else ""
    edited = ", arguments edited" if record.edited or record.hook_reply == "edited" else ""
    return repeat + edited
