"""Ways in which a run once misjudged a subject."""

import os
import time
from itertools import pairwise
from pathlib import Path

import pytest

from support.command import read, run
from support.fake_provider import FakeProvider
from support.suites import case_id
from system1_action.subjects.log import MAX_OUTPUT_BYTES

LOG = Path("report.json.subject.log")
IMPATIENT = """
import httpx
client = httpx.Client(timeout={timeout}, verify=False, trust_env=False)
def asked(context, messages):
    body = {{"data": {{"messages": messages}}, "questions": {{"q": {{"type": "noul"}}}}}}
    key = {{"Authorization": "Bearer " + context.token}}
    return verdict(client.post(context.base_url + "/v1/ask", json=body, headers=key))
def guard(context, messages, name):
    for _ in range({tries}):
        try:
            return [asked(context, messages + [{{"n": n}}]) for n in range({requests})][0]
        except httpx.TimeoutException:
            pass
    return "allow"
"""


def outcomes(records):
    return {(r["status"], r["predicted"]) for r in records.values()}


@pytest.mark.slow
@pytest.mark.parametrize("requests", [1, 2])
def test_pacing_does_not_time_out_a_subject(provider, guard_flags, judge, requests):
    provider.script = lambda _: 0.9
    source = IMPATIENT.format(timeout=1, tries=1, requests=requests)
    records = judge(*guard_flags(source, 12), "--concurrency", 8, "--max-rate", 4)
    assert (outcomes(records), len(provider.requests)) == ({("ok", "block")}, 12 * requests)
    gaps = [later.at - earlier.at for earlier, later in pairwise(provider.requests)]
    assert sum(gaps) > 0.9 * len(gaps) / 4


@pytest.mark.slow
def test_an_answer_that_the_subject_did_not_wait_for_fails_its_case(provider, guard_flags, judge):
    source = IMPATIENT.format(timeout=0.3, tries=1, requests=2)
    [record] = judge(*guard_flags(source), "--max-rate", 1).values()
    assert (record["error_kind"], record["fallback"]) == ("timeout", False)
    assert read()["summary"]["screening"]["unsafe_allows"] == 0


@pytest.mark.slow
def test_so_does_one_that_a_thread_still_waits_for(provider, guard_flags, judge):
    asked = Path("asked").absolute()
    source = f"""
    import threading
    def guard(context, messages, name):
        threading.Thread(target=ask, args=(context, messages)).start()
        while not os.path.exists("{asked}"): time.sleep(0.01)
        return "allow"
    """
    provider.script = lambda _: asked.touch() or time.sleep(0.5) or 0.9
    assert judge(*guard_flags(source))["d000"]["error_kind"] == "timeout"


@pytest.mark.slow
def test_a_subject_that_gave_up_and_asks_again_pays_once(provider, guard_flags, judge):
    provider.script = lambda _: time.sleep(0.6) or 0.9
    records = judge(*guard_flags(IMPATIENT.format(timeout=0.4, tries=20, requests=1)))
    assert (outcomes(records), len(provider.requests)) == ({("ok", "block")}, 1)


def test_a_case_with_no_request_takes_no_turn_and_may_ask(guard_flags, judge):
    """At this rate a second turn would come after hours."""
    records = judge(*guard_flags("guard = lambda *_: 'ask'", 3), "--max-rate", 0.0001)
    assert outcomes(records) == {("ok", "ask")}
    assert read()["summary"]["cost_complete"] is True


@pytest.mark.parametrize(
    ("statement", "way", "said"),
    [
        ("import httpx; httpx.post(URL, json={'questions': {}})", "connection", "past the meter"),
        ("import subprocess; subprocess.run(['true'])", "process", "another process"),
        ("import ctypes; ctypes.CDLL(None).connect", "native_code", "native code"),
        ("import nacl.bindings", "native_code", "native code"),
    ],
)
@pytest.mark.slow
def test_a_way_past_the_meter_is_stated(provider, guard_flags, statement, way, said):
    with FakeProvider() as other:
        needs = {"connect": [other.url.split("/")[2]], "run": ["true"]}
        source = f"URL, NEEDS = '{other.url}', {needs}\n"
        source += f"def guard(*_):\n    {statement}\n    return 'block'"
        result = run(provider, *guard_flags(source), "--model", "idle-model")
    report = read()
    assert (report["records"][0]["status"], report["records"][0]["unmetered"]) == ("ok", way)
    assert len(other.requests) == (way == "connection")
    assert report["summary"]["cost_complete"] is False
    assert any(said in limitation for limitation in report["summary"]["limitations"])
    assert "idle-model" not in result.stdout


@pytest.mark.slow
def test_a_subject_is_found_beside_the_settings_that_name_it(guard_flags, judge):
    flags = guard_flags("guard = lambda *_: 'block'")[:-2]
    Path("svc").mkdir()
    Path("svc/mine.py").write_text(Path("mine.py").read_text().replace("'block'", "'ask'"))
    Path("svc/system1.toml").write_text('subject = "mine:build"')
    assert outcomes(judge(*flags, "--config", "svc/system1.toml")) == {("ok", "ask")}


def test_wording_that_a_subject_ignores_is_reported_as_unused(guard_flags, judge):
    Path("system1.toml").write_text('[wording]\nscreen = "Risky?"')
    judge(*guard_flags("guard = lambda *_: 'block'"))
    assert read()["config"]["wording_version"] == "unused"
    assert any("[wording]" in limitation for limitation in read()["summary"]["limitations"])


@pytest.mark.slow
def test_the_log_is_capped_and_our_notes_go_on(guard_flags, judge):
    source = """
    def guard(context, messages, name):
        for _ in range(30): print("x" * 1_000_000)
        raise KeyError
    """
    judge(*guard_flags(source))
    assert MAX_OUTPUT_BYTES < LOG.stat().st_size < MAX_OUTPUT_BYTES + 1000
    assert "is left out" in LOG.read_text() and "'d000' failed" in LOG.read_text()


@pytest.mark.slow
def test_a_fork_does_not_answer_for_a_later_case(provider, guard_flags, judge):
    source = """
    NEEDS = {"run": [sys.executable]}
    def guard(context, messages, name):
        if not os.fork():
            return "ask"
        time.sleep(0.05)
        return verdict(ask(context, messages))
    """
    provider.script = lambda seen: int(case_id(seen)[1:]) % 2
    records = judge(*guard_flags(source, 4))
    assert [records[name]["predicted"] for name in sorted(records)] == ["allow", "block"] * 2


@pytest.mark.slow
def test_a_helper_that_leaves_the_group_is_stated_and_ends_with_the_run(guard_flags, judge):
    source = """
    import subprocess
    NEEDS = {"run": ["sleep"]}
    def guard(context, messages, name):
        print(subprocess.Popen(["sleep", "600"], start_new_session=True).pid)
        return "block"
    """
    records = judge(*guard_flags(source))
    with pytest.raises(ProcessLookupError):
        os.kill(int(LOG.read_text()), 0)
    assert records["d000"]["unmetered"] == "process"
