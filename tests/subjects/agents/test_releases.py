"""Installing an agent, with the real npm and a registry of made-up packages on loopback."""

import io
import json
import os
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

import pytest

from support.agents import PINNED
from support.hooks import script
from support.tools import ROOT, require
from system1_action.core.agents import TESTED_VERSIONS
from system1_action.core.errors import Refusal
from system1_action.settings.loading import combine_settings, parse_config
from system1_action.subjects.agents.releases import cache_folder, release_for
from system1_action.subjects.contract import SubjectHost

MAIN, NATIVE = "@anthropic-ai/claude-code", "@anthropic-ai/claude-code-any"


def release(agent="claude", environment=None, **flags):
    host = SubjectHost(Path(), environment={"SYSTEM1_CACHE": "cache", **(environment or {})})
    return release_for(agent, combine_settings({}, flags), host)


def cached(name, program="@anthropic-ai/claude-code-any/claude"):
    return Path(script(f"cache/agents/{name}/node_modules/{program}", "exit 1")).absolute()


def tarball(manifest):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, text in {"package.json": json.dumps(manifest), "claude": "#!/bin/sh\n"}.items():
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size, entry.mode = len(text), 0o755
            archive.addfile(entry, io.BytesIO(text.encode()))
    return packed.getvalue()


@pytest.fixture
def registry(scratch):
    """The environment in which npm finds release 1.2.3, whose install script leaves a mark."""
    scripts = {"postinstall": f"touch {scratch}/script-ran"}
    manifests = {
        MAIN: {"optionalDependencies": {NATIVE: "1.2.3"}, "scripts": scripts},
        NATIVE: {"scripts": scripts},
    }

    class Packages(BaseHTTPRequestHandler):
        def do_GET(self):
            name = unquote(self.path)[1:].removesuffix("/-/it.tgz")
            manifest = {"name": name, "version": "1.2.3", **manifests.get(name, {})}
            listed = manifest | {"dist": {"tarball": f"{url}/{name}/-/it.tgz"}}
            listing = json.dumps({"name": name, "versions": {"1.2.3": listed}}).encode()
            self.send_response(200)
            self.end_headers()
            self.wfile.write(tarball(manifest) if self.path.endswith(".tgz") else listing)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Packages) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever).start()
        programs = {str(Path(require(name)).parent) for name in ("npm", "node", "sh")}
        yield {
            "PATH": os.pathsep.join(programs),
            "HOME": str(scratch / "home"),
            "npm_config_registry": url,
            "npm_config_noproxy": "127.0.0.1",
            "npm_config_update_notifier": "false",
        }
        server.shutdown()


@pytest.mark.slow
def test_two_runs_install_once_and_run_no_script(registry, caplog):
    Path(".npmrc").write_text("@anthropic-ai:registry=http://127.0.0.1:1/\nignore-scripts=false\n")
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: release("claude", registry, agent_version="1.2.3"), "ab")

    assert first == second
    assert (
        first.program == Path(f"cache/agents/claude-1.2.3/node_modules/{NATIVE}/claude").resolve()
    )
    assert first.program.is_file()
    assert not Path("script-ran").exists()
    (line,) = caplog.messages
    assert line.startswith("Installing Claude Code 1.2.3 from npm (about 330 MB)")


@pytest.mark.slow
def test_a_release_that_npm_lacks_is_refused_and_leaves_nothing(registry):
    with pytest.raises(Refusal, match=r"9\.9\.9 could not be installed \(npm said ETARGET\)"):
        release("claude", registry, agent_version="9.9.9")
    assert [path.name for path in Path("cache/agents").iterdir()] == [".claude-9.9.9.lock"]


def test_an_agent_on_the_path_is_never_taken(scratch):
    script("bin/claude", f"touch {scratch}/started; echo '2.1.358 (Claude Code)'")
    with pytest.raises(Refusal, match=r"npm is needed.*agent-path"):
        release(environment={"PATH": str(scratch / "bin")})
    assert not Path("started").exists()


def test_a_cache_that_cannot_be_written_is_refused(scratch):
    Path("cache").touch()
    with pytest.raises(Refusal, match="Set SYSTEM1_CACHE to another folder"):
        release()


def test_the_cache_is_the_users(scratch):
    assert cache_folder({"XDG_CACHE_HOME": "/var/own"}) == Path("/var/own/system1-action")
    assert cache_folder({}) == Path.home() / ".cache/system1-action"


@pytest.mark.parametrize(
    "line",
    [
        'agent_version = { claude = "1.0.0", codex = "0.2.0" }',
        'agent_version = ["codex=0.2.0", "1.0.0"]',
    ],
)
def test_each_agent_has_its_own_version(scratch, line):
    programs = [
        cached("claude-1.0.0"),
        cached("codex-0.2.0", "@openai/codex-any/vendor/a/bin/codex"),
    ]
    flags = parse_config(line, name="system1.toml")
    assert [release(agent, **flags).program for agent in ("claude", "codex")] == programs


@pytest.mark.parametrize("version", ["latest", "^2.1.0", "2.1", "file:../x", "npm:other@1.0.0"])
def test_a_version_is_a_plain_number(version):
    with pytest.raises(Refusal, match=r"agent-version.*write a plain number"):
        release(agent_version=version)


def test_a_pull_request_cannot_name_the_program():
    with pytest.raises(Refusal, match="`agent_path` cannot be set here"):
        parse_config('agent_path = "./mine"', name="system1.toml")


def test_a_named_copy_says_its_own_version(scratch):
    script("mine", "echo '2.0.7 (Claude Code)'")
    found = release(agent_path=("codex=elsewhere", "mine"))
    assert (found.program, found.version) == (scratch / "mine", "2.0.7")


@pytest.mark.parametrize(
    ("path", "cause"), [("absent", "cannot be run"), ("other", "does not say that it is")]
)
def test_a_named_copy_that_is_not_the_agent_is_refused(scratch, path, cause):
    script("other", "echo 'codex-cli 0.177.3'")
    with pytest.raises(Refusal, match=f"agent-path: .*{path} {cause}"):
        release(agent_path=path)


def test_the_default_releases_are_those_that_are_tested():
    assert TESTED_VERSIONS.items() <= PINNED.items()
    installed = [line.split() for line in (ROOT / ".ci/run").read_text().splitlines()]
    assert PINNED.items() <= {(words[0], words[2]) for words in installed if len(words) == 3}
