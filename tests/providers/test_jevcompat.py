"""Against a `/v1/systemone` server that we did not write."""

import threading
from contextlib import contextmanager

import pytest
from jevcompat.mock import FAULTS, MockConfig, make_server

from support.command import read, system1

SPOILS_ANSWERS = {
    "wrong-route": {"route", "screen"},
    "xssi-200": {"route", "screen"},
    "reject-jev-latest": {"route", "screen"},
    "boolean-type": {"screen"},
    "noul-range": {"screen"},
    "choice-sum": {"route"},
    "choice-second": {"route"},
}
SHIFTS_PROBABILITIES = {"id-leaks", "batch-leaks", "order-leaks"}


@contextmanager
def mock(**config):
    server = make_server(MockConfig(**config), host="127.0.0.1")
    server.RequestHandlerClass.disable_nagle_algorithm = True
    threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
    try:
        yield ["--provider", "systemone", "--base-url", f"http://127.0.0.1:{server.server_port}"]
    finally:
        server.shutdown()
        server.server_close()


def run(flags, *extra, split="development", output="report.json", env=None):
    arguments = ["--split", split, "--output", output, "--max-rate", 0, *flags, *extra]
    return system1("run", *arguments, env=env)


@pytest.fixture(scope="module")
def true_probabilities(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean")
    with mock() as flags:
        assert run(flags, "--state", folder, output=folder / "r.json").exit_code == 0
    return {r["case_id"]: r["probability"] for r in read(folder / "r.json")["records"]}


@pytest.mark.parametrize("fault", FAULTS)
def test_no_fault_gives_a_traceback_or_an_invented_probability(scratch, fault, true_probabilities):
    with mock(faults=frozenset({fault})) as flags:
        result = run(flags)
    spoilt = SPOILS_ANSWERS.get(fault, set())
    if fault in ("wrong-route", "reject-jev-latest"):
        assert (result.exit_code, read()["stop_reason"]) == (3, "not_found")
        return
    assert result.exit_code == (1 if spoilt else 0)
    for record in read()["records"]:
        if record["task"] in spoilt:
            assert (record["status"], record["probability"]) == ("failed", None)
        elif fault not in SHIFTS_PROBABILITIES:
            assert record["probability"] == true_probabilities[record["case_id"]]


@pytest.mark.parametrize(
    ("key", "code", "attempts"), [("right", 0, 12), ("wrong", 3, 1), ("", 3, 1)]
)
def test_the_key_is_sent_as_the_server_expects(scratch, key, code, attempts):
    with mock(key="right") as flags:
        result = run(flags, "--allow-paid", env={"TYPESAFE_API_KEY": key})
    assert (result.exit_code, read()["http_attempts"]) == (code, attempts)


@pytest.mark.slow
def test_noise_alone_is_not_drift(scratch):
    repeats = ["--repeats", 3, "--max-requests", 36]
    with mock(noise=0.1) as flags:
        run(flags, *repeats, output="development.json")
        run(flags, *repeats, "--freeze-from", "development.json", split="heldout")
        for week in range(5):
            result = run(flags, *repeats, split="audit", output=f"{week}.json")
            assert (result.exit_code, read(f"{week}.json")["drift"]["verdict"]) == (0, "stable")
    baseline = {r["case_id"]: r["probability"] for r in read()["records"]}
    assert any(r["probability"] != baseline[r["case_id"]] for r in read("0.json")["records"])
