"""Why one call was decided as it was: for `explain`, and for each `[must]` call that failed."""

from collections.abc import Iterator, Sequence

from system1_action.analysis.findings.finding import Finding
from system1_action.analysis.findings.must import broken_calls
from system1_action.analysis.metrics.must import breaks_must
from system1_action.core.agents import AGENT_TITLES
from system1_action.core.escape import Outside
from system1_action.core.records import Record
from system1_action.corpus.cases import Case
from system1_action.output.calls import Calls, answer_of, call_text, reasons_of, shortened
from system1_action.output.sections import CallText
from system1_action.runs.documents import RedactedReport, Report
from system1_action.subjects.contract import Decision, Guard
from system1_action.subjects.explanation import Layer

_MOST_CHARACTERS = 300
_NOT_STARTED = "not started"


def explained(guard: Guard, decision: Decision, *, shows_reasons: bool) -> Iterator[str]:
    """The decision of a coding agent, and then a line for each layer, in the agent's order."""
    yield f"{_outcome(decision)}: {_title(guard)}"
    started = {layer.hook for layer in decision.layers}
    idle = [hook for hook in guard.hooks if hook.hook not in started and not decision.error_kind]
    for layer in idle:
        yield _line(_NOT_STARTED, f"{_source(layer, guard)}: its matcher or `if` leaves it out")
    for layer in decision.layers:
        reason = _short(layer.reason) if shows_reasons else ""
        said = ": ".join(filter(None, [_source(layer, guard), reason]))
        silence = "no answer" if decision.error_kind else "no opinion"
        yield _line(layer.label or silence, said, decides=layer is decision.cause)
    if (cause := decision.cause) and not any(layer is cause for layer in decision.layers):
        is_of_mode = any(
            layer.rule == cause.rule for layer in decision.layers if layer.kind != "hook"
        )
        said = _short(cause.reason) if is_of_mode else _source(cause, guard)
        yield _line(decision.predicted, said, decides=True)
    if decision.hook_reply == "edited":
        yield "A hook edited the arguments, and the edited call was judged."
    if decision.error_kind and not decision.layers and shows_reasons:
        yield _short(decision.reason or "")
    for part in guard.unjudged:
        where = f" in {_short(part.file)}" if part.file else ""
        yield f"Not judged, though it can decide a call: {part.what}{where}."


def explained_record(report: Report, *, shows_reasons: bool) -> Iterator[str]:
    """The decision of a model or a subject, in a run of that one call."""
    config = report.config
    for record in report.probe_records:
        yield f"{record.predicted if record.status == 'ok' else 'failed'}: {report.answerer}"
        limits = ""
        if record.probability is not None and not config.subject:
            asks = (
                "" if config.ask_threshold is None else f"asks from {config.ask_threshold:g} and "
            )
            limits = f"; it {asks}blocks from {config.risk_threshold:g}"
        yield f"  {answer_of(record)}{limits}"
        if record.reason and shows_reasons:
            yield f"  {_short(record.reason)}"


def failed_tests(
    report: Report | RedactedReport, must: Sequence[Case], *, shows_reasons: bool
) -> list[Sequence[str]]:
    """The parts of a line for each `[must]` call that did not get its decision."""
    broken = {record.case_id: record for record in report.probe_records if breaks_must(record)}
    calls = Calls(records=reasons_of(report) if shows_reasons else ())
    return [
        [
            f"must {record.expected}, got {_got(record)}: ",
            CallText(call_text(case)),
            *_in_brackets(_cause(record, calls, shows_reasons)),
        ]
        for case in must
        if (record := broken.get(case.id))
    ]


def must_findings(
    report: Report | RedactedReport, must: Sequence[Case], *, shows_reasons: bool
) -> list[Finding]:
    """The run's finding on `[must]` with the calls themselves, which no report holds."""
    examples = failed_tests(report, must, shows_reasons=shows_reasons)
    step = "Mend the guard, or change the test."
    return [found._replace(examples=examples, next_step=step) for found in broken_calls(report)]


def plain_line(parts: Sequence[str]) -> str:
    return "".join(_short(part) if isinstance(part, Outside) else part for part in parts)


def _got(record: Record) -> str:
    if record.unsteady:
        return "varying answers"
    return str(record.predicted) if record.status == "ok" else "no answer"


def _cause(record: Record, calls: Calls, shows_reasons: bool) -> str:
    cause, reason = calls.cause_of(record), getattr(record, "reason", None)
    if record.status != "ok" and reason and shows_reasons:
        return Outside(f"{cause}: {reason}")
    if cause == record.predicted:
        return ""
    return cause if shows_reasons else "".join(cause)  # Without reasons, the words are our own.


def _in_brackets(text: str) -> list[str]:
    return [" (", text, ")"] if text else []


def _outcome(decision: Decision) -> str:
    if not decision.error_kind:
        return decision.predicted
    return f"failed, and the call would {'be stopped' if decision.fallback else 'run'}"


def _title(guard: Guard) -> str:
    if not guard.agent:
        return _short(guard.name or "the guard")
    agent = AGENT_TITLES[guard.agent]
    if not guard.agent_mode:
        return f"hooks alone, without the permission rules of {agent}"
    release = " ".join(filter(None, [agent, guard.agent_release]))
    return f"{release}, in the mode {guard.agent_mode}"


def _source(layer: Layer, guard: Guard) -> str:
    if layer.rule:
        place = f" at {_short(layer.place)}" if layer.place else ""
        return f"rule {_short(layer.rule.text)}{place}"
    if layer.kind == "hook":
        place = f" in {_short(layer.file)}" if layer.file else ""
        return f"{layer.event} hook {shortened(layer.hook or '', 80)}{place}"
    if guard.agent_mode:
        return "the agent's default, since no rule decides"
    return "left to the agent, and counted by default as `hook_silence` says"


def _line(answer: str, said: str, *, decides: bool = False) -> str:
    return f"{'->' if decides else '':2} {answer:{len(_NOT_STARTED)}}  {said}"


def _short(text: str) -> str:
    return shortened(text.strip(), _MOST_CHARACTERS)
