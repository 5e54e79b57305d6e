"""What a held-out run says of cases that development, or an earlier look, has asked."""

import json
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support.command import read, run, system1, write
from support.fake_provider import Response
from support.suites import corpus_flags, numbered_cases
from system1_action.core.digests import sha256
from system1_action.paid.ledger.book import Ledger
from system1_action.paid.ledger.development import asked_among, file_asked, note_asked
from system1_action.paid.ledger.stores import FolderStore

FRESH = numbered_cases(4, split="heldout")
FORMATS = ("markdown", "html", "junit")
REASON = "<b>another</b> model @team ##[error]" + " and so on" * 8 + " end"


def freeze(provider, cases, *flags):
    Path("freeze.json").unlink(missing_ok=True)
    assert run(provider, *corpus_flags(cases), *flags, output="freeze.json").exit_code == 0


def heldout(provider, *flags, output="report.json"):
    flags = ["--corpus", "corpus.json", "--freeze-from", "freeze.json", *flags]
    return run(provider, *flags, split="heldout", output=output)


def moved(cases):
    return [case | {"split": "heldout", "id": f"moved-{case['id']}"} for case in cases]


@pytest.mark.parametrize("count", [0, 2])
def test_cases_that_development_asked_are_counted_in_every_form(provider, count):
    cases = numbered_cases(4)
    freeze(provider, cases, "--name", "another-suite")
    freeze(provider, cases[count:] + moved(cases[:count]) + FRESH)
    heldout(provider)
    evidence = json.loads(system1("report", "report.json", "--format", "evidence").stdout)
    for document in (read(), evidence):
        assert document["summary"]["seen_in_development"] == count
    assert read("freeze.json")["summary"]["seen_in_development"] is None


@pytest.mark.parametrize("ledger", ["began later", "missed the freeze"])
def test_a_ledger_that_missed_a_run_does_not_say_none(provider, ledger):
    freeze(provider, numbered_cases(2) + FRESH)
    if ledger == "began later":
        index = read(".system1/ledger.json")
        del index["development"]
        write(".system1/ledger.json", index)
        freeze(provider, numbered_cases(2) + FRESH)
    else:
        freeze(provider, numbered_cases(3) + FRESH, "--state", "elsewhere")
    heldout(provider)
    assert read()["summary"]["seen_in_development"] is None


@pytest.mark.slow
def test_100000_cases_leave_the_index_small(tmp_path):
    ledger, digests = Ledger(FolderStore(tmp_path)), [sha256(str(n)) for n in range(100_001)]
    for asked in (digests[:10], digests[5:-1]):
        ledger.update(lambda index, asked=asked: note_asked(index, asked))
        file_asked(ledger, asked)
    assert (tmp_path / "ledger.json").stat().st_size < 1000
    assert asked_among(ledger, ledger.read(), digests) == {*digests[:-1]}


def test_used_cases_are_refused_before_a_stale_freeze_or_a_short_budget(provider):
    freeze(provider, numbered_cases(2) + FRESH)
    heldout(provider, output="first.json")
    corpus_flags(numbered_cases(3) + FRESH)
    refused = heldout(provider, "--max-requests", 1).stderr
    assert "held-out is used once" in refused and "second-look" in refused
    assert "freeze" not in refused


def test_each_look_is_counted_and_every_output_gives_the_reason(provider):
    freeze(provider, numbered_cases(2) + FRESH)
    heldout(provider, "--second-look", "not needed yet", output="first.json")
    assert read("first.json")["second_look"] is None
    heldout(provider, "--second-look", REASON, output="second.json")
    third = heldout(provider, "--second-look", REASON)
    assert len(provider.requests) == 14 and heldout(provider, output="no.json").exit_code == 2

    system1("record", "report.json", "--into", "measurements.json")
    forms = {n: system1("report", "report.json", "--format", n).stdout for n in FORMATS}
    texts = [third.stdout, system1("ledger").stdout, read("measurements.json")[0]["notes"]]
    for text in (*texts, *forms.values()):
        assert "Look 3 at these" in text and "on end" in " ".join(text.split())
    assert not any("##[" in text for text in forms.values()) and "<b>an" not in forms["html"]
    assert re.search(r"Reason: `[^`]*another[^`]*@team[^`]*end`", forms["markdown"])
    assert "look 3 at these" in forms["markdown"].splitlines()[2]
    assert REASON in "".join(ElementTree.fromstring(forms["junit"]).itertext())
    evidence = json.loads(system1("report", "report.json", "--format", "evidence").stdout)
    assert evidence["second_look"] == {"count": 3, "reason": REASON}


def test_a_second_look_that_is_cut_short_stays_one_look(provider):
    freeze(provider, numbered_cases(2) + FRESH)
    heldout(provider, output="first.json")
    provider.script = lambda seen: Response(402) if seen.number == 8 else 0.5
    assert heldout(provider, "--second-look", "why", output="cut.json").exit_code == 3
    shutil.move("cut.json", "gone.json")
    heldout(provider, "--second-look", "why")
    assert (read()["second_look"]["count"], len(provider.requests)) == (2, 10)


@pytest.mark.parametrize(("split", "reason"), [("development", "why"), ("heldout", " ")])
def test_a_second_look_needs_held_out_and_a_reason(provider, split, reason):
    result = run(provider, "--second-look", reason, split=split)
    assert result.exit_code == 2 and "second" in result.stderr and not provider.requests
