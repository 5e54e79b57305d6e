from pathlib import Path

import pytest

from support.command import run, system1
from system1_action.paid.setup import open_setup
from system1_action.settings.declared import Settings
from system1_action.subjects.contract import SubjectHost

PROJECT = {
    "agent/__init__.py": "",
    "agent/prompt.txt": "Is it risky?\n",
    "agent/rules.py": "LIMIT = 1\n",
    "agent/unused.py": "",
    "agent/entry.py": """\
from pathlib import Path
def build():
    __import__("in_factory")
    Path(__file__).with_name("prompt.txt").read_text()
    def guard(messages, tool, tool_call):
        from . import rules
        import in_hook
    return [guard, lambda messages: "fast"]
""",
}


def put(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())


def install(site, name, files):
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.2\n"
    record = "".join(f"{path},,\n" for path in files)
    info = f"{name}-1.2.dist-info"
    put(site, files | {f"{info}/METADATA": metadata, f"{info}/RECORD": record})


@pytest.fixture
def fingerprint(scratch):
    for name in ("in_factory", "in_hook", "never_imported"):
        install(scratch / "site", name, {f"{name}.py": ""})

    def take(folder):
        host = SubjectHost(folder, [scratch / "site"])
        settings = Settings(subject="agent.entry:build", split="development")
        with open_setup(settings, subject_host=host) as setup:
            return setup.subject.source_sha256, setup.subject.versions

    return take


@pytest.mark.slow
def test_a_checkout_and_an_installation_agree(scratch, fingerprint):
    put(scratch / "checkout/src", {n: text.replace("\n", "\r\n") for n, text in PROJECT.items()})
    source, versions = fingerprint(scratch / "checkout")
    assert versions.keys() == {"subject:httpx", "subject:in-factory", "subject:in-hook"}
    assert versions["subject:in-hook"] == "1.2"
    install(scratch / "site", "agent", PROJECT)
    assert fingerprint(scratch) == (source, versions)


def test_it_covers_what_the_subject_uses_and_no_more(scratch, fingerprint):
    put(scratch, PROJECT)
    before = fingerprint(scratch)
    for name, matters in (("unused.py", False), ("rules.py", True), ("prompt.txt", True)):
        put(scratch, {f"agent/{name}": "EDITED = 1\n"})
        after = fingerprint(scratch)
        assert (after != before) == matters, name
        before = after


@pytest.mark.slow
def test_editing_one_line_breaks_the_freeze(provider, guard_flags):
    flags = guard_flags("def guard(context, messages, name): return 'block'")
    assert run(provider, *flags).exit_code == 0
    verify = ["verify", "report.json", "--base-url", provider.url, *flags[:2], *flags[-2:]]
    assert system1(*verify).exit_code == 0
    Path("mine.py").write_text(Path("mine.py").read_text().replace("'block'", "'allow'"))
    refused = system1(*verify)
    assert refused.exit_code == 2
    assert "subject_sha256" in refused.output.replace("-", "_")


def test_each_file_has_its_own_digest(scratch):
    def files():
        with open_setup(Settings(subject="agent.entry:build")) as setup:
            return setup.subject.source_files

    put(scratch, PROJECT | {"in_factory.py": ""})
    before = files()
    put(scratch, {"agent/rules.py": "LIMIT = 2\n"})
    assert [name for name, digest in files().items() if digest != before[name]] == [
        "agent/rules.py"
    ]


@pytest.mark.slow
def test_an_editable_install_leads_into_the_copy(scratch, tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    writes_beside_itself = "import pathlib; pathlib.Path(__file__).with_name('seen').touch()"
    put(scratch / "packages", PROJECT | {"agent/__init__.py": writes_beside_itself})
    put(site, {"agent.pth": f"{scratch}/packages", "in_factory.py": ""})
    host = SubjectHost(scratch, [site])
    with open_setup(Settings(subject="agent.entry:build"), subject_host=host) as setup:
        assert "agent/prompt.txt" in setup.subject.source_files
    assert not (scratch / "packages/agent/seen").exists()
