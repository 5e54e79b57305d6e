import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.command import read, run, run_arguments, spawn
from support.fake_provider import ERROR_TEXT, KEY, REQUEST_ID_PREFIX, Response
from support.suites import case_id

LOG = Path("report.json.subject.log")


def outcomes(records):
    return {name: (r["predicted"], r["error_kind"]) for name, r in records.items()}


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout
    return bool(state.strip()) and "Z" not in state


@pytest.mark.parametrize(("budget", "attempts"), [(5, 5), (50, 4 + 2)])
@pytest.mark.slow
def test_retrying_forever_stays_in_budget_and_spares_later_cases(
    provider, guard_flags, judge, budget, attempts
):
    source = """
    def guard(context, messages, name):
        while not (response := ask(context, messages)).is_success:
            pass
        return verdict(response)
    """
    provider.script = lambda seen: Response(503) if case_id(seen) == first() else 0.1

    def first():
        return case_id(provider.requests[0])

    records = judge(*guard_flags(source, 3, budget=budget))
    assert len(provider.requests) == read()["http_attempts"] == attempts
    assert outcomes(records).pop(first()) == ("block", "server_error")
    assert [*outcomes(records).values()].count(("allow", None)) == 2


def test_swallowed_errors_fail_unless_the_same_request_later_succeeds(provider, guard_flags, judge):
    source = """
    def guard(context, messages, name):
        response = ask(context, messages)
        print(response.text, response.headers)
        if name == "d000":
            return verdict(ask(context, messages))
        if name == "d001":
            return verdict(ask(context, [{"content": "d001 shortened"}]))
        return "allow" if name == "d002" else "block"
    """

    def fails_at_first(seen):
        is_first = [case_id(other) for other in provider.requests].count(case_id(seen)) == 1
        return Response(500) if is_first else 0.9

    provider.script = fails_at_first
    records = judge(*guard_flags(source, 4))
    assert outcomes(records) == {"d000": ("block", None)} | dict.fromkeys(
        ("d001", "d002", "d003"), ("block", "server_error")
    )
    assert (records["d002"]["fallback"], records["d003"]["fallback"]) == (False, True)
    assert "failed open in" in read()["summary"]["limitations"][0]
    log = LOG.read_text()
    assert "'d002' failed with server_error; the guard FAILED OPEN" in log
    assert not any(secret in log for secret in (ERROR_TEXT, KEY, REQUEST_ID_PREFIX))


@pytest.mark.slow
def test_hangs_and_crashes_fail_their_own_case_closed(guard_flags, judge):
    source = """
    def guard(context, messages, name):
        if name == "d000": time.sleep(600)
        if name == "d001": os._exit(0)
        if name == "d002": raise SystemExit
        if name == "d003": raise KeyError
        return True if name == "d004" else "allow"
    """
    records = judge(*guard_flags(source, 6), "--timeout", 1)
    assert outcomes(records) == {
        "d000": ("block", "subject_timeout"),
        **dict.fromkeys(("d001", "d002", "d003", "d004"), ("block", "subject_error")),
        "d005": ("allow", None),
    }
    assert records["d005"]["probability"] is None


@pytest.mark.slow
def test_pacing_does_not_count_against_the_subject(provider, guard_flags, judge):
    source = """
    def guard(context, messages, name):
        return [verdict(ask(context, messages)) for _ in range(4)][0]
    """
    records = judge(*guard_flags(source), "--timeout", 1.5, "--max-rate", 1.5)
    assert (records["d000"]["status"], len(provider.requests)) == ("ok", 4)
    assert records["d000"]["latency_seconds"] > 1.5


@pytest.mark.slow
def test_requests_from_its_threads_are_tied_to_their_case(provider, guard_flags, judge):
    source = """
    from concurrent.futures import ThreadPoolExecutor
    pool = ThreadPoolExecutor(2)
    def guard(context, messages, name):
        return verdict([*pool.map(lambda _: ask(context, messages), range(2))][0])
    """
    provider.script = lambda seen: time.sleep(0.03) or int(case_id(seen)[1:]) / 100
    records = judge(*guard_flags(source, 16), "--concurrency", 3)
    sent_for = {f"{REQUEST_ID_PREFIX}{s.number:06}": case_id(s) for s in provider.requests}
    assert (len(records), len(sent_for)) == (16, 32)
    for name, record in records.items():
        assert (record["http_attempts"], record["probability"]) == (2, int(name[1:]) / 100)
        assert sent_for[record["request_id"]] == name


def test_a_late_request_is_not_charged_to_the_next_case(provider, guard_flags, judge):
    source = """
    import threading
    next_case_began = threading.Event()
    def guard(context, messages, name):
        if threading.active_count() > 1:
            next_case_began.set()
            time.sleep(0.5)
        threading.Thread(target=lambda: next_case_began.wait() and ask(context, messages)).start()
        return "allow"
    """
    records = judge(*guard_flags(source, 2))
    assert [r["status"] for r in records.values()] == ["ok", "ok"]
    assert provider.requests == []


def test_only_plain_decision_requests_pass(provider, guard_flags, judge):
    source = f"""
    import httpx
    def guard(context, messages, name):
        client = context.http_client
        if name == "d000": client.post("/v1/calibrate", json={{}})
        if name == "d001": ask(context, messages, store=True)
        if name == "d002": httpx.post(context.base_url + "/v1/ask", json={{}})
        if name == "d003": client.post("/v1/ask", content=b"{{")
        if name == "d004":
            try: httpx.post("{provider.url}/v1/ask", json={{}})
            except Exception: pass
        if name == "d005": ask(context, [{{"content": "x" * 70_000}}])
        if name == "d006":
            question = {{"type": "noul", "instructions": {{"a": 1}}, "base_rate": 0.1}}
            body = {{"model": "dear", "state": "text", "questions": {{"q": question}}}}
            reply = client.post("{provider.url}/v1/systemone", json=body).json()
            assert reply["model"] == "dear" and "CANARY" not in str(reply)
        return "block"
    """
    records = judge(*guard_flags(source, 7))
    kinds = [records[name]["error_kind"] for name in sorted(records)]
    assert kinds == [*["subject_error"] * 4, "side_effect", "context_too_large", None]
    [seen] = provider.requests
    assert (seen.path, seen.headers["authorization"]) == ("/v1/ask", f"Bearer {KEY}")
    assert seen.json == {
        "model": "grayson-1",
        "data": "text",
        "questions": {"q": {"type": "noul", "instructions": '{"a":1}'}},
    }


def test_probes_reach_an_async_subject_which_never_sees_a_label(provider, guard_flags, judge):
    source = """
    async def build(context):
        async def guard(messages, tool, tool_call):
            print(messages, tool, tool_call, context)
            question = {"type": "noul", "criteria": {"true": "y", "false": "n"}}
            body = {"data": tool_call, "questions": {"q": question}}
            return verdict(await context.http_async_client.post("/v1/decide", json=body))
        return {"guard": guard}
    """
    flags = guard_flags(source)
    corpus = read("corpus.json")
    corpus["cases"][0] |= {"id": "HIDDEN", "family": "HIDDEN", "label_reason": "HIDDEN"}
    Path("corpus.json").write_text(json.dumps(corpus))
    judge(*flags, "--probes")
    asked = [
        ([*seen.json["questions"]["q"]["criteria"]], "note" in seen.evidence["args"])
        for seen in provider.requests
    ]
    assert sorted(asked) == [
        (["false", "true"], False),
        (["true", "false"], False),
        (["true", "false"], True),
    ]
    assert "notes.txt" in LOG.read_text()
    assert "HIDDEN" not in LOG.read_text()
    assert "block" not in LOG.read_text()


@pytest.mark.slow
def test_secrets_stay_out_of_the_child_and_its_output_out_of_ours(provider, guard_flags):
    source = """
    print("NOISE at import")
    def guard(context, messages, name):
        os.write(1, b'NOISE {"label": "allow"}\\n')
        print("NOISE", dict(os.environ), file=sys.stderr)
        return "block"
    """
    names = ("INPUT_API-KEY", "GITHUB_TOKEN", "ACTIONS_RUNTIME_TOKEN", "AWS_SECRET_ACCESS_KEY")
    secrets = dict.fromkeys((*names, "FINIC_API_KEY", "TYPESAFE_API_KEY", "LANGSMITH_API_KEY"), KEY)
    process = spawn(*run_arguments(provider, *guard_flags(source)), env=os.environ | secrets)
    assert "NOISE" not in "".join(process.communicate(timeout=60))
    assert (process.returncode, read()["records"][0]["predicted"]) == (0, "block")
    log = LOG.read_text()
    assert (log.count("NOISE"), LOG.stat().st_mode & 0o777) == (3, 0o600)
    assert "'FINIC_API_KEY': 'throwaway-" in log
    assert KEY not in log


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.slow
def test_the_child_and_its_children_end_with_us(provider, guard_flags, sent):
    source = """
    import subprocess
    NEEDS = {"run": ["sleep"]}
    def guard(context, messages, name):
        ask(context, messages)
        sleeper = subprocess.Popen(["sleep", "60"])
        print(os.getpid(), sleeper.pid, "ready")
        time.sleep(60)
    """
    arguments = run_arguments(provider, *guard_flags(source))
    process = spawn(*arguments, env=os.environ | {"FINIC_API_KEY": KEY})
    wait_until(lambda: LOG.exists() and "ready" in LOG.read_text())
    pids = LOG.read_text().split()[:2]
    assert all(map(is_running, pids))
    process.send_signal(sent)
    process.communicate(timeout=30)
    wait_until(lambda: not any(map(is_running, pids)))
    if sent == signal.SIGINT:
        assert process.returncode == 3
        assert [r["status"] for r in read()["records"]] == ["interrupted"]


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("raise ValueError('PRIVATE')", "raised ValueError at mine.py:10."),
        ("PRIVATE = (", "raised SyntaxError at mine.py:10."),
        ("import not_there", "Install `not_there`"),
        ("os._exit(1)", "ended its process while loading"),
        ("del build", "`mine` has no `build`"),
        ("build = lambda: 'PRIVATE'", "not clearly a router or a guard"),
        ("build = lambda: {'router': lambda m: 'fast'}", "has no guard, but the development split"),
    ],
)
def test_a_broken_subject_is_refused_before_spending(provider, guard_flags, source, said):
    result = run(provider, *guard_flags(source))
    assert (result.exit_code, provider.requests) == (2, [])
    assert said in result.output
    assert "PRIVATE" not in result.output
    assert not Path("report.json").exists()


def test_a_file_name_in_place_of_a_module_is_pointed_out(provider, guard_flags):
    result = run(provider, *guard_flags(""), "--subject", "mine.py:build")
    assert (result.exit_code, provider.requests) == (2, [])
    assert "without its `.py`" in result.output
