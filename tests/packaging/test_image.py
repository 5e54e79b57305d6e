import json
import os

import pytest

from support.image import Runner, build_image, entry_point
from support.tools import ROOT

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def image():
    return build_image()


@pytest.fixture
def runner(tmp_path):
    return Runner(tmp_path)


def python_as_at_entry(image, code):
    words = entry_point(image)
    return [*words[: words.index("-m")], "-c", code]


def test_nothing_of_the_callers_can_shadow_our_modules(image, runner):
    hijack = "print('hijacked'); raise SystemExit(99)"
    user_packages = runner.home / ".local/lib/python3.11/site-packages"
    user_packages.mkdir(parents=True)
    for folder in (runner.workspace, user_packages):
        for name in ("system1_action", "click", "sitecustomize", "usercustomize"):
            (folder / f"{name}.py").write_text(hijack)
    runner.env["PYTHONPATH"] = str(runner.workspace)
    *interpreter, subcommand = entry_point(image)

    step = runner.run(image, command=[*interpreter, "--version"])

    assert subcommand == "action"
    assert step.returncode == 0, step.log
    assert step.log.startswith("system1, version")


def test_it_holds_its_data_and_bytecode_and_no_tool_that_the_action_does_not_use(image, runner):
    code = """
import json, os, pathlib, sys, sysconfig
from importlib.metadata import distributions
site = pathlib.Path(sysconfig.get_path("purelib"))
print(json.dumps({
    "files": [str(p.relative_to(site)) for p in site.rglob("*") if p.suffix != ".pyc"],
    "uncompiled": [str(p) for p in site.rglob("*.py")
                   if not any((p.parent / "__pycache__").glob(p.stem + ".*.pyc"))],
    "packages": [d.name.lower() for d in distributions(path=[str(site)])],
    "litter": os.listdir("/tmp"),
    "unbuffered": sys.stdout.write_through,
}))"""
    found = json.loads(runner.run(image, command=python_as_at_entry(image, code)).log)

    data = [path for folder in ("corpus", "templates") for path in (ROOT / folder).rglob("[!.]*")]
    expected = {f"system1_action/bundled/{path.relative_to(ROOT)}" for path in data}
    assert set(found["files"]) >= expected | {"system1_action/measurements.json"}
    assert found["uncompiled"] == found["litter"] == []
    assert found["unbuffered"]
    assert "pydantic" in found["packages"]
    assert not {"uv", "hatchling", "openpyxl", "numpy", "onnxruntime"} & set(found["packages"])


def test_the_local_runtime_is_installed_by_the_run_that_needs_it(image, runner):
    code = """
from system1_action.action.extras import ensure_local_runtime
from system1_action.cli.main import main
ensure_local_runtime()
main("run --split development --provider local --output report.json".split())"""
    step = runner.run(image, command=python_as_at_entry(image, code))

    assert step.returncode == 0, step.log
    report = json.loads((runner.workspace / "report.json").read_text())
    assert report["summary"]["successful_assessments"] == 12


def test_an_unreachable_index_is_a_refusal(image, runner):
    runner.env |= {"PIP_INDEX_URL": "http://127.0.0.1:9/simple", "PIP_RETRIES": "0"}
    code = """
from system1_action.action.extras import Refusal, ensure_local_runtime
try:
    ensure_local_runtime()
except Refusal as refusal:
    print(refusal)"""
    step = runner.run(image, command=python_as_at_entry(image, code))

    assert step.log.startswith("provider `local`: its libraries could not be installed")


def test_a_cancel_reaches_the_entry_process(image, runner):
    code = """
import pathlib, signal, sys
signal.signal(signal.SIGINT, lambda *_: sys.exit(3))
pathlib.Path("ready").write_text("")
signal.pause()"""
    os.mkfifo(runner.workspace / "ready")
    with runner.start(image, command=python_as_at_entry(image, code)) as step:
        (runner.workspace / "ready").read_text()

        assert step.cancel().returncode == 3
