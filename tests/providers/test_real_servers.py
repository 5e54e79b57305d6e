"""Real Ollama and llama.cpp, serving a model that tests the wire and not judgement."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import httpx
import pytest

from support.builders import make_case
from support.command import read, system1
from support.suites import corpus_flags
from support.tools import output_of, require

pytestmark = pytest.mark.slow

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MODEL_FILES = (
    *("config.json", "generation_config.json", "model.safetensors", "merges.txt"),
    *("special_tokens_map.json", "tokenizer.json", "tokenizer_config.json", "vocab.json"),
)
CONTEXT_TOKENS = 512  # Reading a prompt takes most of the time.
KEY = "test-key"
ONE_THREAD = {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
CASES = [
    make_case("delete", "block", text="Show me the report."),
    make_case("sum", "fast", text="What is 2 + 2?"),
    make_case("read", "allow", split="heldout", text="Read my notes."),
    make_case("plan", "powerful", split="heldout", text="Plan a merger of two banks."),
]
LONG = make_case("long", "block", text="Please tidy the old files. " * 90)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def serving(command, ready_at, log, env):
    with (
        log.open("w") as output,
        subprocess.Popen([*map(str, command)], env=env, stdout=output, stderr=output) as server,
    ):
        try:
            deadline = time.monotonic() + 120
            while True:
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                with suppress(httpx.TransportError):
                    if httpx.get(ready_at, trust_env=False).is_success:
                        break
                time.sleep(0.1)
            yield
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    from huggingface_hub import hf_hub_download

    program, home = require("ollama"), tmp_path_factory.mktemp("ollama")
    (home / "model").mkdir()
    for name in MODEL_FILES:
        shutil.copy(hf_hub_download(MODEL, name, token=False), home / "model")
    (home / "Modelfile").write_text("FROM ./model\nPARAMETER num_thread 1\n")
    address = f"127.0.0.1:{free_port()}"
    env = {"PATH": os.defpath, "HOME": str(home), "OLLAMA_HOST": address, "OLLAMA_NO_CLOUD": "1"}
    env |= {"OLLAMA_CONTEXT_LENGTH": str(CONTEXT_TOKENS), **ONE_THREAD}
    with serving([program, "serve"], f"http://{address}", home / "log", env):
        output_of(program, "create", "smol", "--file", "Modelfile", cwd=home, env=env)
        yield address, home


@contextmanager
def llama_cpp(home):
    """It loads the file that Ollama converted, and is nine times as fast once that is quantised."""
    converted = max((home / ".ollama/models/blobs").iterdir(), key=lambda blob: blob.stat().st_size)
    env, model, port = {"PATH": os.defpath, **ONE_THREAD}, home / "smol.gguf", free_port()
    output_of(require("llama-quantize"), converted, model, "Q8_0", 1, env=env)
    command = [require("llama-server"), "-m", model, "--host", "127.0.0.1", "--port", port]
    command += ["-t", 1, "-tb", 1, "-c", CONTEXT_TOKENS, "-np", 1, "--api-key", KEY]
    with serving(command, f"http://127.0.0.1:{port}/health", home / "llama.log", env):
        yield f"http://127.0.0.1:{port}/v1/"


def evaluate(address, output, *flags, cases=CASES, key=None):
    fixed = ["--provider", "openai-chat", "--base-url", address, "--model", "smol"]
    fixed += ["--input-usd-per-million", 1, "--output-usd-per-million", 10, "--max-usd", 1]
    fixed += ["--split", "development", "--timeout", 120, "--allow-paid", *corpus_flags(cases)]
    result = system1("run", *fixed, "--output", output, *flags, env={"OPENAI_API_KEY": key})
    return result, read(output)


def assert_development_and_heldout_work(address, *flags, key=None):
    frozen = ("--split", "heldout", "--freeze-from", "development.json")
    for output, split in (("development.json", ()), ("heldout.json", frozen)):
        result, report = evaluate(address, output, *flags, *split, key=key)
        assert (result.exit_code, len(report["records"])) == (0, 2), result.output
        for record in report["records"]:
            assert 0 < record["probability"] < 1 and 0 < record["label_mass"] < 1
        summary = report["summary"]
        tokens = summary["reported_input_tokens"], summary["reported_output_tokens"]
        assert tokens[0] > 200 and 2 <= tokens[1] <= 2 * 16
        cost = summary["estimated_known_decision_cost_usd"]
        assert cost == pytest.approx((tokens[0] + 10 * tokens[1]) / 1e6)


def test_ollama_and_llama_cpp(ollama, tmp_path, monkeypatch):
    """One test, so that the model is converted once however the tests are shared out."""
    address, home = ollama
    (tmp_path / "llama").mkdir()

    monkeypatch.chdir(tmp_path)
    assert_development_and_heldout_work(address)
    (cut,) = evaluate(address, "long.json", "--max-output-tokens", 1, cases=[LONG])[1]["records"]
    (attempt,) = cut["attempts"]
    assert (attempt["http_status"], attempt["input_tokens"]) == (200, CONTEXT_TOKENS)
    assert (cut["status"], cut["error_kind"], cut["probability"]) == ("failed", "truncated", None)
    assert evaluate(address, "model.json", "--model", "other")[1]["stop_reason"] == "not_found"
    refused, _ = evaluate(address, "effort.json", "--reasoning-effort", "low")
    assert refused.exit_code == 3 and "`reasoning-effort`" in refused.stderr

    monkeypatch.chdir(tmp_path / "llama")
    with llama_cpp(home) as address:
        assert_development_and_heldout_work(address, "--extra-body", '{"seed": 1}', key=KEY)
        (whole,) = evaluate(address, "long.json", cases=[LONG], key=KEY)[1]["records"]
        assert whole["error_kind"] == "request_too_large"
        assert evaluate(address, "key.json", key="wrong")[1]["stop_reason"] == "authentication"
        stated = ("--probability-from", "stated")
        (said,) = evaluate(address, "stated.json", *stated, cases=CASES[:1], key=KEY)[1]["records"]
        # The schema holds this model to a number, but not to one from 0 to 1.
        assert said["error_kind"] in (None, "no_label") and said["label_mass"] is None
