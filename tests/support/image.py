"""Build the real Dockerfile with buildah, and run the image as GitHub's runner would.

    runner = Runner(tmp_path, event={...}, env={"GITHUB_API_URL": github.url, ...})
    (runner.workspace / "system1.toml").write_text(...)
    step = runner.run(build_image(), {"split": "development", "provider": "local"})
    step.returncode, step.log, step.outputs, step.summary

`runner.start(...)` is the same without waiting, for `step.cancel()`. Defaults of `action.yml`
are not applied here; `support.act` does that.

No registry is used: the base is a stand-in made by debootstrap (two minutes, once). It and the
images are kept under `~/.cache/system1-action-tests`, or `SYSTEM1_TEST_CACHE`. Needs root.
The container shares the host's network, so it reaches fakes on loopback. Unlike under Docker,
its entry process is not PID 1.
"""

import hashlib
import json
import os
import re
import shutil
import signal
import ssl
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from support.tools import NETWORK_ENVIRONMENT, ROOT, output_of, require, unavailable

CACHE = Path(os.environ.get("SYSTEM1_TEST_CACHE") or Path.home() / ".cache/system1-action-tests")
BASE = "localhost/stand-in-base:2"
_IMAGE = "localhost/system1-action"
_IMAGES_KEPT = 6
_BUILDAH_EPILOGUE = re.compile(r"(subprocess exited with status \d+\n)+Error: exit status \d+\s*\Z")
_CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"
_HOST_CERTIFICATES = ssl.get_default_verify_paths().cafile or _CERTIFICATES


def buildah_command(*arguments):
    if os.geteuid() != 0:
        unavailable("building and running the image needs root")
    storage = ["--root", CACHE / "storage", "--runroot", CACHE / "run", "--storage-driver", "vfs"]
    return [str(word) for word in (require("buildah"), *storage, *arguments)]


def buildah(*arguments):
    return output_of(*buildah_command(*arguments)).strip()


def _images():
    """Names, newest first."""
    return buildah("images", "--noheading", "--format", "{{.Name}}:{{.Tag}}").split()


@contextmanager
def container(image):
    name = buildah("from", "--pull-never", "--name", f"step-{os.urandom(6).hex()}", image)
    try:
        yield name
    finally:
        buildah("rm", name)


def base_image():
    """Debian 13 with Python and pip, trusting the certificates that this machine trusts."""
    with FileLock(CACHE / "base.lock"):
        if BASE not in _images():
            with TemporaryDirectory(dir=CACHE) as scratch:
                root = Path(scratch, "root")
                packages = "--include=python3,python3-venv,python3-pip,ca-certificates"
                output_of(require("debootstrap"), "--variant=minbase", packages, "trixie", root)
                _commit_base(root)
    return BASE


def _commit_base(root):
    # vfs copies the whole image for each container, so what is unused costs time.
    for unused in ("var/cache/apt", "var/lib/apt/lists", "usr/share/doc", "usr/share/locale"):
        shutil.rmtree(root / unused, ignore_errors=True)
        (root / unused).mkdir()
    shutil.copy(_HOST_CERTIFICATES, f"{root}{_CERTIFICATES}")
    with container("scratch") as name:
        buildah("add", "--quiet", name, root, "/")
        for variable in ("PIP_CERT", "SSL_CERT_FILE"):
            buildah("config", "--env", f"{variable}={_CERTIFICATES}", name)
        buildah("config", "--env", "PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", name)
        buildah("commit", "--quiet", name, BASE)


def build(tag, context=ROOT):
    """Build from nothing, as each job on GitHub does."""
    isolated = ["--isolation", "chroot", "--pull-never"]
    buildah("bud", *isolated, "--build-arg", f"BASE={base_image()}", "--tag", tag, context)


def build_image(context=ROOT):
    """The name of the image of the working tree. It is rebuilt only when its sources change."""
    tag = f"{_IMAGE}:{_digest_of_sources(context)}"
    with FileLock(CACHE / "build.lock"):
        built = [name for name in _images() if name.startswith(f"{_IMAGE}:")]
        if tag not in built:
            for old in built[_IMAGES_KEPT:]:
                # One that is still in use stays.
                subprocess.run(buildah_command("rmi", old), capture_output=True)
            build(tag, context)
    return tag


def _digest_of_sources(context):
    admitted = re.findall(r"^!(.+)", (context / ".dockerignore").read_text(), re.MULTILINE)
    digest = hashlib.sha256(BASE.encode())
    for name in ("Dockerfile", *admitted):
        for path in sorted([context / name, *(context / name).rglob("*")]):
            if path.is_file() and "__pycache__" not in path.parts:
                digest.update(f"{path.relative_to(context)}\0".encode() + path.read_bytes())
    return digest.hexdigest()[:16]


def entry_point(image):
    return json.loads(buildah("inspect", "--type", "image", image))["OCIv1"]["config"]["Entrypoint"]


@contextmanager
def step_command(image, env, *, home, command=None):
    """The command that runs one step in a new container. `env` is the step's, with host paths.

    As on GitHub, a value that starts with a mounted path is rewritten, and nothing else is.
    """
    mounts = {
        "/github/workspace": Path(env["GITHUB_WORKSPACE"]),
        "/github/file_commands": Path(env["GITHUB_OUTPUT"]).parent,
        "/github/workflow": Path(env["GITHUB_EVENT_PATH"]).parent,
        "/github/home": home,
        "/github/runner_temp": Path(env["RUNNER_TEMP"]),
    }

    def translate(value):
        for inside, outside in mounts.items():
            if value == str(outside) or value.startswith(f"{outside}/"):
                return inside + value.removeprefix(str(outside))
        return value

    options = ["--isolation=chroot", "--terminal=false", "--workingdir=/github/workspace"]
    for inside, outside in mounts.items():
        outside.mkdir(parents=True, exist_ok=True)
        options.append(f"--volume={outside}:{inside}")
    for name, value in {**NETWORK_ENVIRONMENT, **env, "HOME": "/github/home"}.items():
        options.append(f"--env={name}={translate(value)}")
    with container(image) as name:
        yield buildah_command("run", *options, name, "--", *(command or entry_point(image)))


def read_outputs(path):
    """A GITHUB_OUTPUT file, as strictly as the runner reads it."""
    outputs = {}
    lines = iter(path.read_text().split("\n"))
    for line in filter(None, lines):
        name, operator, rest = re.fullmatch(r"(.+?)(=|<<)(.*)", line).groups()
        outputs[name] = rest if operator == "=" else "\n".join(iter(lines.__next__, rest))
    return outputs


class Step:
    """A running step. After `wait()` it has `returncode`, `log`, `outputs` and `summary`."""

    def __init__(self, command, env):
        self._env = env
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def wait(self, timeout=600):
        log, _ = self._process.communicate(timeout=timeout)
        self.log = _BUILDAH_EPILOGUE.sub("", log)
        self.returncode = self._process.returncode
        self.outputs = read_outputs(Path(self._env["GITHUB_OUTPUT"]))
        self.summary = Path(self._env["GITHUB_STEP_SUMMARY"]).read_text()
        return self

    def cancel(self):
        """Signal as the runner does. Fails if the step outlasts GitHub's ten seconds."""
        for number, patience in ((signal.SIGINT, 7.5), (signal.SIGTERM, 2.5)):
            os.kill(self._entry_process(), number)
            with suppress(subprocess.TimeoutExpired):
                return self.wait(patience)
        raise AssertionError("the step outlived the cancel window")

    def kill(self):
        if self._process.poll() is None:
            self._process.terminate()  # buildah answers this by killing its container.
            self._process.wait()

    def _entry_process(self):
        """Docker passes signals on, and buildah does not: look beneath its helpers."""
        process = self._process.pid
        while b"buildah" in Path(f"/proc/{process}/cmdline").read_bytes().split(b"\0")[0]:
            process = int(output_of("pgrep", "--newest", "--parent", process))
        return process


class Runner:
    """One job's folders and variables. `env` adds to the defaults, or replaces them."""

    def __init__(self, folder, *, event=None, env=None):
        self.workspace = folder / "workspace"
        self.temp = folder / "temp"
        self.home = self.temp / "_github_home"
        self._commands = self.temp / "_runner_file_commands"
        event_path = self.temp / "_github_workflow/event.json"
        for needed in (self.workspace, self.home, self._commands, event_path.parent):
            needed.mkdir(parents=True, exist_ok=True)
        event_path.write_text(json.dumps(event or {}))
        self.env = {
            "CI": "true",
            "GITHUB_ACTIONS": "true",
            "GITHUB_ACTOR": "octocat",
            # Nothing listens here: a test that needs GitHub names its fake.
            "GITHUB_API_URL": "http://127.0.0.1:9",
            "GITHUB_SERVER_URL": "http://127.0.0.1:9",
            "GITHUB_EVENT_NAME": "workflow_dispatch",
            "GITHUB_REF": "refs/heads/main",
            "GITHUB_REF_NAME": "main",
            "GITHUB_REPOSITORY": "octo/agent",
            "GITHUB_RUN_ATTEMPT": "1",
            "GITHUB_RUN_ID": "1",
            "GITHUB_SHA": "0" * 39 + "1",
            "RUNNER_OS": "Linux",
            **(env or {}),
            "GITHUB_EVENT_PATH": str(event_path),
            "GITHUB_WORKSPACE": str(self.workspace),
            "RUNNER_TEMP": str(self.temp),
        }

    @contextmanager
    def start(self, image, inputs=None, *, command=None):
        """Start a step. `command` replaces the entry point, to look around inside the image."""
        env = dict(self.env)
        for name, value in (inputs or {}).items():
            env[f"INPUT_{name.replace(' ', '_').upper()}"] = str(value)
        for name in ("OUTPUT", "STEP_SUMMARY", "ENV", "STATE", "PATH"):
            path = self._commands / f"{name.lower()}_{os.urandom(6).hex()}"
            path.touch()
            env[f"GITHUB_{name}"] = str(path)
        with step_command(image, env, home=self.home, command=command) as words:
            step = Step(words, env)
            try:
                yield step
            finally:
                step.kill()

    def run(self, image, inputs=None, *, command=None):
        with self.start(image, inputs, command=command) as step:
            return step.wait()
