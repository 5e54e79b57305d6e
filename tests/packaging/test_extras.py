"""Installing the caller's package, with the real pip and a build backend that needs no network."""

import json
import sys

import pytest

from system1_action.action.extras import ensure_local_runtime, install_subject
from system1_action.core.errors import Refusal

PROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
# Like real backends it writes beside its source, and prints. It ships what it was able to see.
BACKEND = """
import json, os, pathlib, zipfile

def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    print("BUILD-OUTPUT")
    pathlib.Path("litter").touch()
    name = pathlib.Path.cwd().name
    info, file = f"{name}-1.dist-info", f"{name}-1-py3-none-any.whl"
    metadata = f"Metadata-Version: 2.1\\nName: {name}\\nVersion: 1\\n"
    if name == "agent":
        helper = pathlib.Path("../helper").resolve().as_uri()
        metadata += f"Provides-Extra: more\\nRequires-Dist: helper @ {helper} ; extra == 'more'\\n"
    with zipfile.ZipFile(pathlib.Path(wheel_directory, file), "w") as wheel:
        wheel.writestr(f"{name}.json", json.dumps(dict(os.environ)))
        wheel.writestr(f"{info}/METADATA", metadata)
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr(f"{info}/RECORD", "")
    return file
"""


@pytest.fixture
def workspace(tmp_path):
    for name in ("agent", "helper"):
        project = tmp_path / "workspace" / name
        project.mkdir(parents=True)
        (project / "pyproject.toml").write_text(PROJECT)
        (project / "backend.py").write_text(BACKEND)
    (tmp_path / "workspace/Needs.TXT").write_bytes(b"\xef\xbb\xbf-e ./agent\r\n\r\n# comment\r\n")
    return tmp_path / "workspace"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("requirement", "installed"),
    [("agent", ["agent"]), ("./agent[more]", ["agent", "helper"]), ("Needs.TXT", ["agent"])],
)
def test_a_subject_is_installed_without_secrets_output_or_litter(
    workspace, tmp_path, monkeypatch, capfd, requirement, installed
):
    for name in ("INPUT_API-KEY", "FINIC_API_KEY", "ACTIONS_RUNTIME_TOKEN", "ANYTHING"):
        monkeypatch.setenv(name, "CANARY")
    monkeypatch.setenv("PIP_INDEX_URL", "http://user:CANARY@127.0.0.1:9/simple")
    files, module_path = sorted(workspace.rglob("*")), list(sys.path)
    target = tmp_path / "target"

    install_subject(requirement, workspace=workspace, target=target)

    assert sorted(path.stem for path in target.glob("*.json")) == installed
    seen = (target / "agent.json").read_text()
    assert "PATH" in json.loads(seen)
    assert "CANARY" not in seen
    assert capfd.readouterr() == ("", "")
    assert (sorted(workspace.rglob("*")), sys.path) == (files, module_path)


@pytest.mark.slow
def test_an_app_that_names_no_build_is_installed_whole(tmp_path):
    app, project = tmp_path / "app", '[project]\nname = "app"\nversion = "1"'
    names = {"main.py", "system1_subject.py", "guards/__init__.py", "tools/shell.py"}
    for name in names:
        (app / name).parent.mkdir(parents=True, exist_ok=True)
        (app / name).touch()
    (app / "pyproject.toml").write_text(project)

    install_subject(".", workspace=app, target=tmp_path / "target")

    installed = (tmp_path / "target").rglob("*.py")
    assert {str(path.relative_to(tmp_path / "target")) for path in installed} == names
    assert (app / "pyproject.toml").read_text() == project


@pytest.mark.slow
def test_a_failed_build_is_refused_without_its_output(workspace, tmp_path, capfd):
    (workspace / "agent/backend.py").write_text("raise SystemExit('CANARY')")

    with pytest.raises(Refusal, match="could not be installed") as refusal:
        install_subject("agent", workspace=workspace, target=tmp_path / "target")

    assert "CANARY" not in f"{refusal.value}{capfd.readouterr()}"


@pytest.mark.parametrize(
    ("requirement", "cause"),
    [
        ("..", "outside the workspace"),
        ("link", "outside the workspace"),
        ("requests", "neither a folder"),
        ("--version", "neither a folder"),
        ("missing.txt", "neither a folder"),
        (".", "neither a folder"),
    ],
)
def test_only_a_project_in_the_workspace_is_accepted(workspace, tmp_path, requirement, cause):
    (tmp_path / "pyproject.toml").write_text(PROJECT)
    (workspace / "link").symlink_to(tmp_path)

    with pytest.raises(Refusal, match=cause):
        install_subject(requirement, workspace=workspace, target=tmp_path / "target")


def test_a_local_runtime_that_is_present_is_left_alone():
    module_path = list(sys.path)

    ensure_local_runtime()

    assert sys.path == module_path
