"""The locks agree with pyproject.toml and with one another. `make lock` mends a failure."""

import re
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from support.tools import ROOT

PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
EXTRAS = PYPROJECT["project"]["optional-dependencies"]
GROUPS = PYPROJECT["dependency-groups"]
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
