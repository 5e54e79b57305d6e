"""What the image installs for a hook. The installers are only noted, and never started."""

import json
import sys
from pathlib import Path

import pytest

from system1_action.action import extras
from system1_action.settings.declared import Settings

LOCK = {"node_modules/@app/private": {}, "node_modules/rules": {"bin": {"check-call": "cli.js"}}}


@pytest.fixture
def installed(scratch, monkeypatch):
    def provide(hook, script=""):
        commands = []
        Path("package-lock.json").write_text(json.dumps({"packages": {"": {}, **LOCK}}))
        Path("guard.js").write_text(script)
        monkeypatch.setattr(extras, "_run", lambda command, **_: commands.append(" ".join(command)))
        extras.provide_for_hook(Settings(hook=hook), scratch)
        return "\n".join(commands)

    monkeypatch.setattr(extras, "_IMAGE_PREFIX", sys.prefix)
    monkeypatch.setenv("PATH", str(scratch))
    extras._install_tools.cache_clear()
    yield provide
    extras._install_tools.cache_clear()


@pytest.mark.parametrize(
    ("hook", "script", "needs_packages"),
    [
        ("node guard.js", "process.exit(0)", False),
        ("node guard.js", 'const fs = require("node:fs"), path = require("path")', False),
        ("npx -y other-guard@1.0.0", "", False),
        ("node guard.js", 'const rules = require("rules/strict")', True),
        ("node guard.js", "import { check } from '@app/private'", True),
        ("node --import rules guard.js", "", True),
        ("check-call", "", True),
        ("npx check-call", "", True),
        ("node_modules/.bin/check-call", "", True),
    ],
)
def test_packages_are_installed_only_if_the_hook_loads_one(installed, hook, script, needs_packages):
    assert ("npm ci" in installed(hook, script)) == needs_packages


@pytest.mark.parametrize("hook", ["/usr/bin/jq .", "timeout 2 jq .", "true"])
def test_git_and_jq_are_always_there(installed, hook):
    assert " git jq" in installed(hook)
