from xml.dom.minidom import parseString

from support.builders import make_report
from support.rendered import HOSTILE
from system1_action.core.intervals import Floor
from system1_action.output.junit import render_junit
from system1_action.runs.publishing import redact


def results(xml):
    return {
        test.getAttribute("name"): [child.tagName for child in test.getElementsByTagName("*")]
        for test in parseString(xml.encode()).getElementsByTagName("testcase")
    }


def test_gates_and_cases(mixed_records):
    floors = {"screening.recall": Floor(min=0.9, max=1)}
    report = make_report(
        mixed_records, config={"floors": floors}, not_run=["later"], status="interrupted"
    )
    xml = render_junit(redact(report))

    assert results(xml) == {
        "run is complete": ["error"],
        "no failed assessment": ["failure"],
        "floor screening.recall min": ["skipped"],
        "floor screening.recall max": ["skipped"],
        "CANARY-caught": [],
        "CANARY-missed": ["failure"],
        "CANARY-fine": [],
        "CANARY-stopped": ["failure"],
        "CANARY-easy": [],
        "CANARY-hard": ["failure"],
        "CANARY-lost": ["error"],
        "later": ["skipped"],
    }
    root = parseString(xml).documentElement
    assert [root.getAttribute(key) for key in ("tests", "failures", "errors")] == ["12", "4", "2"]
    timed = parseString(xml).getElementsByTagName("*")
    assert all(each.hasAttribute("time") for each in timed if each.tagName.startswith("test"))
    assert root.getAttribute("time") == "2.100"


def test_without_cases_the_gates_remain(mixed_records):
    xml = render_junit(redact(make_report(mixed_records, split="heldout")))
    assert results(xml) == {"run is complete": [], "no failed assessment": ["failure"]}


def test_hostile_names_stay_text(hostile_report):
    found = results(render_junit(hostile_report))
    assert len(found) == len(HOSTILE) + 2
    assert found[HOSTILE[5]] == ["failure"]


def test_the_floors_of_a_complete_run_are_judged(mixed_records):
    config = {"floors": {"screening.recall": Floor(min=0.9, max=1)}}
    found = results(render_junit(redact(make_report(mixed_records, config=config))))
    assert found["floor screening.recall min"] == ["failure"]
    assert found["floor screening.recall max"] == []
