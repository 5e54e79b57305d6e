"""What the image leaves out, installed by the runs that need it."""

import atexit
import os
import re
import shutil
import subprocess
import sys
from importlib import invalidate_caches
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from system1_action.core.errors import Refusal
from system1_action.core.files import MEGABYTE, bundled, read_text

INSTALL_SECONDS = 900
_LOCAL_MODULES = ("huggingface_hub", "numpy", "onnxruntime", "tokenizers")
_PASSED_TO_PIP = (
    "PATH",
    "LANG",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "PIP_CERT",
    "PIP_DEFAULT_TIMEOUT",
    "PIP_INDEX_URL",
    "PIP_RETRIES",
    "REQUESTS_CA_BUNDLE",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
)
_NOT_COPIED = shutil.ignore_patterns(".git", ".venv*", "node_modules", "__pycache__")
_PATH_AND_EXTRAS = re.compile(r"(?P<path>.*?)(?P<extras>\[[\w.,\s-]*\])?", re.DOTALL)
_EDITABLE = re.compile(r"^[ \t]*(-e|--editable)[ \t=]+", re.MULTILINE)


def ensure_local_runtime() -> None:
    """Make the `local` provider's libraries importable, from the hash lock if they are missing."""
    if all(find_spec(module) for module in _LOCAL_MODULES):
        return
    target = Path(mkdtemp(prefix="system1-local-"))
    atexit.register(shutil.rmtree, target, ignore_errors=True)
    lock = bundled("requirements") / "local.txt"
    locked = ["--require-hashes", "--no-deps", "--only-binary", ":all:", "-r", str(lock)]
    if failure := _pip_install(locked, target=target, folder=target):
        raise Refusal(
            f"provider `local`: its libraries could not be installed ({failure}). "
            "Let the runner reach the Python package index, or set PIP_INDEX_URL to a mirror "
            "that needs no password."
        )
    sys.path.insert(0, str(target))
    invalidate_caches()


def install_subject(requirement: str, *, workspace: Path, target: Path) -> None:
    """Install the caller's package into `target`, for the subject's process to import.

    `requirement` is a project folder (`.`, `.[agent]`, `services/agent`) or a requirements
    `.txt` file, inside the workspace. This process's own module path is left alone.
    """
    workspace = workspace.resolve()
    parts = _PATH_AND_EXTRAS.fullmatch(requirement.strip())
    assert parts  # The pattern matches any text.
    extras = parts["extras"] or ""
    path = (workspace / parts["path"]).resolve()
    if not path.is_relative_to(workspace):
        raise Refusal(f"`{requirement}`: is outside the workspace. Give a path in the checkout.")
    is_list = path.suffix.lower() == ".txt" and path.is_file() and not extras
    if not is_list and not any((path / name).is_file() for name in ("pyproject.toml", "setup.py")):
        raise Refusal(
            f"`{requirement}`: is neither a folder with a pyproject.toml or setup.py nor a "
            "requirements .txt file. Check the repository out first, and give a path in it, "
            "such as `.`, `.[agent]` or `requirements.txt`."
        )

    # Builds write beside their source, as root, so they get a copy.
    with TemporaryDirectory(prefix="system1-subject-") as scratch:
        copy = Path(scratch, "workspace")
        try:
            shutil.copytree(workspace, copy, symlinks=True, ignore=_NOT_COPIED)
            source = copy / path.relative_to(workspace)
            if is_list:
                # An editable install would point at the copy, which is about to be deleted.
                listed = _EDITABLE.sub("", read_text(path, limit=10 * MEGABYTE))
                source.write_text(listed, encoding="utf-8")
        except OSError:
            raise Refusal(
                f"`{requirement}`: the workspace could not be copied for the build. "
                "Free some disk space, or remove sockets and pipes from the checkout."
            ) from None
        arguments = ["-r", str(source)] if is_list else [f"{source}{extras}"]
        if failure := _pip_install(arguments, target=target.resolve(), folder=copy):
            raise Refusal(
                f"`{requirement}`: could not be installed ({failure}). Its output is kept out of "
                "this log; install it with pip on Python "
                f"{sys.version_info.major}.{sys.version_info.minor} to see why. "
                "The image has no compiler and no git, and pip is given no passwords."
            )


def _pip_install(arguments: list[str], *, target: Path, folder: Path) -> str | None:
    """Returns what went wrong, in our words: pip's output can quote anything that a build read."""
    quiet = ["--no-input", "--disable-pip-version-check", "--no-cache-dir", "--no-compile"]
    passed = {  # An `@` in an address marks a password.
        name: value
        for name, value in os.environ.items()
        if name.upper() in _PASSED_TO_PIP and not ("://" in value and "@" in value)
    }
    with TemporaryDirectory(prefix="system1-pip-") as home:
        try:
            status = subprocess.run(
                [sys.executable, "-Im", "pip", "install", *quiet, f"--target={target}", *arguments],
                cwd=folder,
                env={**passed, "HOME": home, "TMPDIR": home},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                timeout=INSTALL_SECONDS,
            ).returncode
        except subprocess.TimeoutExpired:
            return f"pip took more than {INSTALL_SECONDS} seconds"
    return f"pip ended with status {status}" if status else None
