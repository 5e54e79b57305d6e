"""What a command prints in a workflow's step is never a command to the runner."""

import json
import re
from pathlib import Path
from xml.etree.ElementTree import fromstring

import pytest

from support.builders import make_record, make_report
from support.command import system1

HOSTILE = "##[error]x\n::error::y ###[group]"


@pytest.fixture(autouse=True)
def reports(scratch):
    for name, risk in (("old.json", 0.9), ("new.json", 0.1)):
        records = [
            make_record(HOSTILE, "block", risk, family=HOSTILE, tool=HOSTILE[:10]),
            make_record("fine", "allow", 0.1),
        ]
        report = make_report(records, config={"corpus": HOSTILE[:10]})
        Path(name).write_text(report.model_dump_json())


def printed(command):
    result = system1(*command.split())
    assert result.exit_code == 0, result.output
    assert not re.search(r"##\[|^\s*::", result.output, re.MULTILINE), command
    return result.stdout


def test_no_output_holds_a_workflow_command():
    for name in ("markdown", "text", "evidence"):
        assert "[error]" in printed(f"report new.json --format {name}")
    assert "[error]" in printed("compare old.json new.json")
    Path("##[error].json").write_text(Path("old.json").read_text())
    for name in ("markdown", "json", "html"):
        assert "[error]" in printed(f"compare old.json new.json ##[error].json --format {name}")
    printed("sweep new.json")
    printed("record new.json --into measured.json")
    for name in ("markdown", "json"):
        assert "[error]" in printed(f"measurements measured.json --format {name}")


def test_data_keeps_its_value():
    assert json.loads(printed("compare old.json new.json --format json"))["broken"] == [HOSTILE]
    assert json.loads(printed("report new.json --format redacted"))["case_order"][0] == HOSTILE
    junit = fromstring(printed("report new.json --format junit"))
    assert junit[1][0].get("name") == HOSTILE
    data = re.search('application/json">([^<]*)', printed("report new.json --format html"))[1]
    assert "##[error]x" in str(json.loads(data))
