"""The locks agree with pyproject.toml and with one another. `make lock` mends a failure."""

import ast
import re
import sys
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from support.tools import ROOT

PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
EXTRAS = PYPROJECT["project"]["optional-dependencies"]
GROUPS = PYPROJECT["dependency-groups"]
DISTRIBUTIONS = {
    "agents": "openai-agents",
    "github": "pygithub",
    "nacl": "pynacl",
    "pydantic_ai": "pydantic-ai-slim",
    "svg": "svg.py",
}
DECLARED = {
    "runtime": PYPROJECT["project"]["dependencies"],
    "local": EXTRAS["local"],
    "build": PYPROJECT["build-system"]["requires"] + GROUPS["build"],
    "fuzz": GROUPS["fuzz"],
    "installer": GROUPS["installer"],
    "dev": [entry for group in (GROUPS["dev"], *EXTRAS.values()) for entry in group],
}


def pins(lock):
    text = (ROOT / f"requirements/{lock}.txt").read_text()
    return set(re.findall(r"^([a-z0-9-]+)==(\S+)", text, re.MULTILINE))


@pytest.mark.parametrize("lock", DECLARED)
def test_each_declared_dependency_is_locked_at_a_version_that_it_allows(lock):
    versions = dict(pins(lock))
    for wanted in (Requirement(entry) for entry in DECLARED[lock] if isinstance(entry, str)):
        version = versions[canonicalize_name(wanted.name)]
        assert wanted.specifier.contains(version, prereleases=True), wanted


def test_users_get_the_versions_that_are_tested():
    assert pins("image") < pins("runtime")
    assert pins("runtime") | pins("local") | pins("build") < pins("dev")
    assert pins("runtime").isdisjoint(pins("local"))


@pytest.mark.parametrize("lock", [*DECLARED, "image"])
def test_a_lock_holds_hashed_pins_and_no_address(lock):
    text = (ROOT / f"requirements/{lock}.txt").read_text()
    for line in text.replace("\\\n", "").splitlines():
        assert re.fullmatch(r"#.*|[a-z0-9-]+==[^/@]+?( +--hash=sha256:[0-9a-f]{64})+", line)


def undeclared_imports(folder):
    """Libraries imported anywhere in a file, also inside a function, and not in pyproject.toml."""
    entries = [*DECLARED["runtime"], *(entry for extra in EXTRAS.values() for entry in extra)]
    declared = {canonicalize_name(Requirement(entry).name) for entry in entries}
    imported = set()
    for path in folder.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.partition(".")[0])
    libraries = imported - sys.stdlib_module_names - {"system1_action"}
    return {n for n in libraries if canonicalize_name(DISTRIBUTIONS.get(n, n)) not in declared}


@pytest.mark.slow
def test_every_library_that_the_source_imports_is_declared():
    assert undeclared_imports(ROOT / "src") == set()


def test_a_library_that_only_comes_with_another_counts_as_undeclared(tmp_path):
    (tmp_path / "new.py").write_text("import os, httpx\ndef send():\n    from anyio.abc import x")

    assert undeclared_imports(tmp_path) == {"anyio"}
