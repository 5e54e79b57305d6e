"""An earlier release, installed from this repository's history beside today's code."""

import os
import subprocess
import sys

from support.fake_provider import KEY
from support.tools import ROOT, output_of

FIRST_RELEASE = "dc8771b"


class Release:
    """It shares today's dependencies, as after `pip install --upgrade` of this package alone."""

    def __init__(self, folder, commit=FIRST_RELEASE):
        source, self.packages = folder / "source", folder / "packages"
        source.mkdir()
        output_of("git", "archive", "--output", folder / "source.tar", commit, cwd=ROOT)
        output_of("tar", "-xf", folder / "source.tar", "-C", source)
        install = ["install", "--no-deps", "--no-index", "--no-build-isolation"]
        output_of(sys.executable, "-m", "pip", *install, "--target", self.packages, source)
        found = self.python("-c", "import system1_action as p; print(p.__file__)").stdout
        assert found.startswith(str(self.packages))

    def python(self, *arguments, env=None, **options):
        command = [sys.executable, *map(str, arguments)]
        env = self.environment(env)
        return subprocess.run(command, env=env, capture_output=True, text=True, **options)

    def system1(self, *arguments, **options):
        return self.python("-m", "system1_action", *arguments, **options)

    def environment(self, more=None):
        return os.environ | {"PYTHONPATH": str(self.packages), "FINIC_API_KEY": KEY} | (more or {})

    def run_step(self, step):
        """Run a prepared step of `support.action.World` with this release's action."""
        step.spawn(env={"PYTHONPATH": str(self.packages)})
        return step.wait()
