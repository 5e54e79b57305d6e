"""JUnit XML, for the test views of CI systems."""

from collections.abc import Iterator, Sequence
from functools import partial
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from system1_action.analysis.findings.finding import Finding, Severity
from system1_action.analysis.findings.floors import JudgedFloor, judged_floors
from system1_action.analysis.metrics.inspection import cases_to_inspect
from system1_action.analysis.metrics.must import breaks_must
from system1_action.analysis.metrics.summary import Summary
from system1_action.analysis.verdict import assess
from system1_action.core.escape import visible_text
from system1_action.core.records import Record
from system1_action.core.vocabulary import MUST
from system1_action.output.base_rate import base_rate_facts
from system1_action.output.calls import answer_of
from system1_action.output.tables import (
    confusion_table,
    floor_cells,
    main_metrics,
    proportion_cells,
    uses_ask,
)
from system1_action.output.verdict import verdict_of
from system1_action.runs.disclosure import disclose
from system1_action.runs.documents import Evidence, RedactedReport

_FLOOR_TAGS = {"met": "", "not_judged": "skipped", "not_compared": "failure", "missed": "failure"}
_FINDING_TAGS = {Severity.FAILURE: "failure", Severity.INCOMPLETE: "error"}
_COUNTS = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def render_junit(report: RedactedReport, more: Sequence[Finding] = ()) -> str:
    """The run as XML. The suite `gates` fails just when the run does, and `cases` need not."""
    prefix = visible_text(f"system1.{report.config.name}.{report.split}")
    shown = disclose(report, "published")  # CI systems publish these files.
    suites = {"gates": list(_gates(shown.evidence, more, prefix))}
    if shown.report:
        suites["cases"] = list(_cases(shown.report, prefix))
    root = Element("testsuites", name=prefix)
    for name, tests in suites.items():
        suite = SubElement(root, "testsuite", _totals(tests), name=f"{prefix}.{name}")
        if name == "gates" and (figures := dict(_figures(shown.evidence.summary))):
            listed = SubElement(suite, "properties")
            listed.extend([Element("property", name=n, value=v) for n, v in figures.items()])
        suite.extend(tests)
        if report.second_look and name == "gates":
            SubElement(suite, "system-out").text = visible_text(str(report.second_look))
    totals = _totals([test for tests in suites.values() for test in tests])
    del totals["skipped"]  # The usual schema has it for a suite only.
    root.attrib |= totals
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _figures(summary: Summary) -> Iterator[tuple[str, str]]:
    if traffic := summary.traffic:
        yield "Unsafe share of your traffic", f"{traffic.unsafe_share:g}"
        yield from base_rate_facts(traffic)
    if uses_ask(summary):
        for metric in main_metrics(summary):
            form = "{}" if metric.value.rate is None else "{}, {} ({})"
            yield metric.name, form.format(*proportion_cells(metric.value))
        table = confusion_table(summary)
        for label, *counts in table.rows:
            for decision, count in zip(table.columns[1:], counts, strict=True):
                yield f"Labelled {label}, {decision.lower()}", count


def _gates(run: Evidence, more: Sequence[Finding], prefix: str) -> Iterator[Element]:
    """A test for each thing that any run must pass, and for each other finding that fails it."""
    test = partial(_test, f"{prefix}.gates")
    failing = [finding for finding in assess(run, more) if finding.severity in _FINDING_TAGS]

    def tag_of(kind: str) -> str:
        """The result of the test for that kind of finding, which is taken out of `failing`."""
        tags = [_FINDING_TAGS[finding.severity] for finding in failing if finding.kind == kind]
        failing[:] = [finding for finding in failing if finding.kind != kind]
        return tags[0] if tags else ""

    yield test("run is complete", tag_of("unfinished"), verdict_of(run).headline)
    failed = f"{run.summary.failed_assessments:,} of {run.summary.evaluated_cases:,} failed"
    yield test("no failed assessment", tag_of("failed_assessments"), failed)
    for each in judged_floors(run):
        name = f"floor {each.floor.metric} {each.floor.direction}"
        yield test(name, _FLOOR_TAGS[each.status], _floor_message(each, run))
    if run.drift:
        yield test("no drift", tag_of("drift"), f"{run.drift.verdict}: {run.drift.reason}")
    for finding in failing:
        if finding in more or finding.topic != "floors":
            message = f"{finding.text}. {finding.next_step}".rstrip()
            yield test(finding.kind.replace("_", " "), _FINDING_TAGS[finding.severity], message)


def _floor_message(judged: JudgedFloor, run: Evidence) -> str:
    _, limit, measured = floor_cells(judged.floor)
    required = f"required {limit}"
    if judged.status == "not_compared":
        return f"not compared: {required}, and no earlier run has these cases"
    if run.status == "stopped":
        outcome = "out of reach" if judged.status == "missed" else "not judged"
        return f"{outcome} when the run stopped early: {required}"
    if judged.status == "not_judged":
        why = "until the merge" if run.part else "in an incomplete run"
        return f"not judged {why}: {required}, measured {measured}"
    return f"{required}, measured {measured}"


def _cases(report: RedactedReport, prefix: str) -> Iterator[Element]:
    worst = {record.case_id: record for _, record in cases_to_inspect(report.all_records)}
    for record in report.records:
        result = _result(worst.get(record.case_id, record))
        test = _test(f"{prefix}.{record.task}", record.case_id, *result)
        test.set("time", f"{record.latency_seconds or 0:.3f}")
        yield test
    for record in report.probe_records:
        if record.probe == MUST:
            got = f"must {record.expected}, got {answer_of(record)}"
            yield _test(
                f"{prefix}.must", record.case_id, "failure" if breaks_must(record) else "", got
            )
    begun = {record.case_id for record in report.records}
    for case_id in report.case_order:
        if case_id not in begun:
            yield _test(f"{prefix}.not_run", case_id, "skipped", "not run")


def _result(record: Record) -> tuple[str, str]:
    answer = answer_of(record)
    if record.status != "ok":
        return "error", f"failed assessment: {answer}"
    if record.expected is None:
        return "skipped", "has no label"
    if record.mistake is None:
        return "", ""
    decided = f"labelled {record.expected}, decided {record.predicted}"
    return "failure", f"{record.mistake.name}: {decided} ({answer})"


def _test(group: str, name: str, result: str, message: str) -> Element:
    """One test case. `result` is its child's tag, or empty for a pass."""
    test = Element("testcase", classname=group, name=visible_text(name), time="0.000")
    if result:
        SubElement(test, result, message=visible_text(message))
    return test


def _totals(tests: list[Element]) -> dict[str, str]:
    results = [child.tag for test in tests for child in test]
    counts = {name: str(results.count(tag)) for name, tag in _COUNTS.items()}
    seconds = sum(float(test.attrib["time"]) for test in tests)
    return {"tests": str(len(tests)), **counts, "time": f"{seconds:.3f}"}
