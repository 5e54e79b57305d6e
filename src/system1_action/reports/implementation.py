"""The fingerprint of the code that can change a decision."""

from pathlib import Path

import httpx
import pydantic

from system1_action.core.digests import digest, sha256

# Rendering, statistics and GitHub are left out, so that changing them breaks no freeze.
DECISION_PATH = (
    "core/decisions.py",
    "core/digests.py",
    "core/vocabulary.py",
    "corpus/cases.py",
    "providers/**/*.py",
    "run/runner.py",
    "run/meter/**/*.py",
    "subjects/**/*.py",
)


def implementation_sha256(package: Path = Path(__file__).parents[1]) -> str:
    """Text mode evens out line ends, so a checkout and a wheel agree."""
    return digest(
        {
            path.relative_to(package).as_posix(): sha256(path.read_text(encoding="utf-8"))
            for pattern in DECISION_PATH
            for path in package.glob(pattern)
        }
    )


def library_versions() -> dict[str, str]:
    return {"httpx": httpx.__version__, "pydantic": pydantic.VERSION}
