"""The default install lacks the local model's packages, and says how to get them."""

import shlex
import tomllib

import pytest

from support.command import system1
from support.tools import ROOT
from system1_action.providers import local_extra
from system1_action.providers.local_extra import INSTALL_COMMAND


@pytest.fixture
def default_install(scratch, monkeypatch):
    monkeypatch.setattr(local_extra, "RUNTIME", ("not-installed",))


def test_the_command_installs_the_extra():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert shlex.split(INSTALL_COMMAND)[2:] == project["optional-dependencies"]["local"]


def test_init_gives_the_command_before_the_run_that_needs_it(default_install):
    assert f"  {INSTALL_COMMAND}\n  system1 run --provider local\n" in system1("init").stdout


def test_a_run_without_them_is_refused_with_the_command(default_install):
    result = system1("run", "--provider", "local")

    assert result.exit_code == 2
    assert INSTALL_COMMAND in " ".join(result.output.split())


def test_init_leaves_it_out_once_they_are_installed(scratch):
    assert "pip install" not in system1("init").stdout
