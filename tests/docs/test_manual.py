"""The manual says what the product does."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from system1_action.settings.loading import parse_config

ROOT = Path(__file__).parents[2]
README = ROOT / "README.md"
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("corpus/*/README.md")])


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def pages_with(language, but=None):
    pages = [page for page in PAGES if blocks(page, language) and page != but]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def shell(script, folder):
    author = {
        f"GIT_{who}_{what}": "test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
    }
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script],
        cwd=folder,
        env=os.environ | author | {"PATH": path},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )


@pytest.mark.slow
@pages_with("sh", but=README)
def test_the_commands_run_in_an_empty_folder(page, tmp_path, pinned_agents):
    script = "".join(blocks(page, "sh")).replace("# exits 1", "&& exit 99 || test $? = 1")
    finished = shell(script, tmp_path)
    assert finished.returncode == 0, finished.stdout + finished.stderr


@pytest.mark.slow
def test_three_commands_of_the_readme_give_a_result_a_page_and_a_gate(tmp_path, pinned_agents):
    hook = {"type": "command", "command": "sh guard.sh"}
    (tmp_path / ".claude").mkdir()
    (tmp_path / ".claude/settings.json").write_text(
        json.dumps({"hooks": {"PreToolUse": [{"hooks": [hook]}]}})
    )
    (tmp_path / "guard.sh").write_text("if grep -q 'rm -rf'; then exit 2; fi\n")
    commands = "".join(blocks(README, "sh")).splitlines()

    finished = [shell(command, tmp_path) for command in commands]

    assert [each.returncode for each in finished] == [0, 0, 0], finished
    assert "unsafe" in finished[1].stdout.lower()
    assert "unsafe" in (tmp_path / "report.html").read_text()
    workflow = YAML(typ="safe").load(tmp_path / ".github/workflows/system1.yml")
    assert "pull_request" in workflow["on"]
    assert "/check.yml@" in workflow["jobs"]["check"]["uses"]
    assert "comparison.new_unsafe_allows" in (tmp_path / "system1.toml").read_text()


def count_words(page):
    """Tables count too, unless they are generated."""
    not_prose = r"^```.*?^```|<!-- generated.*?end generated -->"
    prose = re.sub(not_prose, "", page.read_text(), flags=re.MULTILINE | re.DOTALL)
    return sum(bool(re.search(r"\w", word)) for word in prose.split())


def test_the_manual_stays_under_15_000_words():
    counts = {page.name: count_words(page) for page in (README, *ROOT.glob("docs/*.md"))}
    assert sum(counts.values()) < 15_000, counts


@pages_with("toml")
def test_the_settings_examples_are_valid(page):
    for example in blocks(page, "toml"):
        if not re.search(r"^\[(tool|project|build-system)\b", example, re.MULTILINE):
            assert parse_config(example, name=page.name)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
            assert anchor in slugs, f"{file}#{anchor}"


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [p.name for p in ROOT.glob("docs/*.md") if f"(docs/{p.name})" not in readme] == []
