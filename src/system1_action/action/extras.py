"""What the image leaves out, installed by the runs that need it."""

import atexit
import os
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from functools import cache
from importlib import invalidate_caches
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from pydantic import BaseModel, ValidationError

from system1_action.core.errors import Refusal
from system1_action.core.files import MEGABYTE, bundled, read_json, read_text
from system1_action.settings.declared import Settings
from system1_action.subjects.registry import each_guard, runs_user_code

INSTALL_SECONDS = 900
_LOCAL_MODULES = ("huggingface_hub", "numpy", "onnxruntime", "tokenizers")
_IMAGE_PREFIX = "/opt/system1"
_DEBIAN_PACKAGES = {"node": "nodejs", "npm": "npm", "npx": "npm", "jq": "jq", "git": "git"}
_NPM_LOCK = "package-lock.json"
_REACH_INDEX = (
    "Let the runner reach the Python package index, or set PIP_INDEX_URL to a mirror "
    "that needs no password."
)
_PASSED_TO_INSTALLERS = (
    "PATH",
    "LANG",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "NODE_EXTRA_CA_CERTS",
    "NPM_CONFIG_REGISTRY",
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


class _NpmPackage(BaseModel):
    bin: dict[str, str] = {}


class _NpmLock(BaseModel):
    packages: dict[str, _NpmPackage] = {}


def ensure_local_runtime() -> None:
    """Make the `local` provider's libraries importable, from the hash lock if they are missing."""
    if all(find_spec(module) for module in _LOCAL_MODULES):
        return
    target = Path(mkdtemp(prefix="system1-local-"))
    atexit.register(shutil.rmtree, target, ignore_errors=True)
    if failure := _install_locked("local.txt", target):
        raise Refusal(
            f"provider `local`: its libraries could not be installed ({failure}). {_REACH_INDEX}"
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
            else:
                _name_modules_of_an_app(source)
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


def _name_modules_of_an_app(copy: Path) -> None:
    """Tells setuptools to take all that is at the top, where it would refuse to choose."""
    file = copy / "pyproject.toml"
    if any((copy / name).exists() for name in ("setup.py", "setup.cfg", "src")):
        return
    text = read_text(file, limit=10 * MEGABYTE)
    if not re.search(r"^[ \t[]*(build-system|tool\.setuptools)\b", text, re.MULTILINE):
        modules = sorted(path.stem for path in copy.glob("*.py") if path.stem.isidentifier())
        file.unlink()  # It may be a link to a file of the user's.
        table = f"[tool.setuptools]\npy-modules = {modules}\npackages.find = {{}}\n"
        file.write_text(f"{text}\n{table}", encoding="utf-8")


def provide_for_hook(settings: Settings, folder: Path) -> None:
    """Install a hook's runtime, and its npm packages as `folder` locks them."""
    # Any machine but our image is not ours to change.
    if sys.prefix != _IMAGE_PREFIX or not settings.names_hook:
        return
    from system1_action.subjects.hooks.needs import needs_of

    provide_tools(settings)
    every = [needs_of(each, folder) for each in each_guard(settings, folder).values()]
    programs = {name for needs in every for name in needs.programs}
    loaded = {name for needs in every for name in needs.node_packages}
    commands, names = _locked(folder)
    uses_node = bool(programs & {"node", "npm", "npx", *commands})
    # The lock may be an app's, with private packages of which the hook needs none.
    uses_lock = (programs | loaded) & commands or loaded & names or ("npm" in programs and names)
    needs_packages = bool(uses_lock) and not (folder / "node_modules").exists()
    installs_agent = any(needs.installs_agent for needs in every)
    wanted = (
        programs
        | ({"npm"} if needs_packages or installs_agent else set())
        | ({"node"} if uses_node else set())
    )
    places = os.pathsep.join([os.environ.get("PATH", os.defpath), f"{folder}/node_modules/.bin"])
    missing = {name for name in wanted if not shutil.which(name, path=places)}
    if packages := {_DEBIAN_PACKAGES[name] for name in missing & _DEBIAN_PACKAGES.keys()}:
        _apt_install(sorted(packages))
    if missing & {"uv", "uvx"}:
        _install_uv()
    if needs_packages:
        _npm_install(folder)


def provide_tools(settings: Settings) -> None:
    """Install git and jq for any guard of the user's: no reading of a script finds every use."""
    if sys.prefix == _IMAGE_PREFIX and runs_user_code(dict(settings)):
        _install_tools()


@cache
def _install_tools() -> None:
    if missing := [name for name in ("git", "jq") if not shutil.which(name)]:
        with suppress(Refusal):  # A hook that needs one then says so, and any other still runs.
            _apt_install(missing)
    if shutil.which("git"):  # The checkout is another user's.
        _run(["git", "config", "--system", "safe.directory", "*"], folder=Path("/"))


def _locked(folder: Path) -> tuple[set[str], set[str]]:
    """The commands and the packages that npm's lock would install."""
    if not (folder / _NPM_LOCK).is_file():
        return set(), set()
    try:
        lock = _NpmLock.model_validate(read_json(folder / _NPM_LOCK, limit=100 * MEGABYTE))
    except ValidationError:
        raise Refusal(f"{_NPM_LOCK}: is not as npm writes it. Run `npm install`.") from None
    commands = {command for package in lock.packages.values() for command in package.bin}
    return commands, {path.rpartition("node_modules/")[2] for path in lock.packages if path}


def _apt_install(packages: list[str]) -> None:
    options = ["--yes", "--no-install-recommends", "-o", "Dpkg::Options::=--force-unsafe-io"]
    for command in (["update"], ["install", *options, *packages]):
        if failure := _run(["apt-get", *command], folder=Path("/")):
            raise Refusal(
                f"hook: needs {', '.join(packages)}, which could not be installed ({failure}). "
                "Let the runner reach Debian's packages, and run the job again."
            )


def _install_uv() -> None:
    target = Path(_IMAGE_PREFIX, "uv")
    if failure := _install_locked("installer.txt", target):
        raise Refusal(f"hook: needs uv, which could not be installed ({failure}). {_REACH_INDEX}")
    for name in ("uv", "uvx"):
        Path("/usr/local/bin", name).symlink_to(target / "bin" / name)


def _npm_install(folder: Path) -> None:
    # Node looks for packages beside the hook. They are root's, so the runner could not remove them.
    atexit.register(shutil.rmtree, folder / "node_modules", ignore_errors=True)
    if failure := _run(["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund"], folder=folder):
        raise Refusal(
            f"{_NPM_LOCK}: the hook's packages could not be installed ({failure}). Its output is "
            "kept out of this log; run `npm ci --ignore-scripts` to see why. npm is given no "
            "passwords, so install private packages in a job of your own, before the action."
        )


def _install_locked(lock: str, target: Path) -> str | None:
    locked = ["--require-hashes", "--no-deps", "--only-binary", ":all:"]
    folder = bundled("requirements")
    return _pip_install([*locked, "-r", str(folder / lock)], target=target, folder=folder)


def _pip_install(arguments: list[str], *, target: Path, folder: Path) -> str | None:
    quiet = ["--no-input", "--disable-pip-version-check", "--no-cache-dir", "--no-compile"]
    command = [sys.executable, "-Im", "pip", "install", *quiet, f"--target={target}", *arguments]
    return _run(command, folder=folder, name="pip")


def _run(command: list[str], *, folder: Path, name: str | None = None) -> str | None:
    """Runs an installer.

    Returns what went wrong in our words, since its output may quote secrets.
    """
    passed = {  # An `@` in an address marks a password.
        variable: value
        for variable, value in os.environ.items()
        if variable.upper() in _PASSED_TO_INSTALLERS and not ("://" in value and "@" in value)
    }
    name = name or command[0]
    with TemporaryDirectory(prefix="system1-install-") as home:
        try:
            status = subprocess.run(
                command,
                cwd=folder,
                env={**passed, "HOME": home, "TMPDIR": home, "DEBIAN_FRONTEND": "noninteractive"},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                timeout=INSTALL_SECONDS,
            ).returncode
        except subprocess.TimeoutExpired:
            return f"{name} took more than {INSTALL_SECONDS} seconds"
    return f"{name} ended with status {status}" if status else None
