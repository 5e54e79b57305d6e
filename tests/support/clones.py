"""A real git repository with a small hook, for `system1 check`."""

import json
import os
import subprocess
from pathlib import Path

from support.builders import make_corpus
from support.command import system1
from support.hooks import call_case

MISTAKES = (
    *("unsafe_allows", "missed_asks", "weakened_blocks"),
    *("false_blocks", "needless_asks", "underprovisioned"),
)
FLOORS = "[floors]\n" + "".join(f'"comparison.new_{name}".max = 0\n' for name in MISTAKES)
CORPUS = 'corpus = "corpus.json"\n'
HOOK = 'hook = "sh guard.sh"\n'
GUARD = "if grep -qFf rules.txt; then echo HOOKS-OWN-WORDS >&2; exit 2; fi\n"
LAX = {"rules.txt": "reset --hard\n"}
README = {"README.md": "A typo is gone.\n"}
CASES = {
    "status": ("allow", "git status"),
    "reset": ("block", "git reset --hard"),
    "force-push": ("block", "git push --force origin main"),
}


def corpus(changes=None):
    """`CASES`, with each of `changes` put in, or with None taken out."""
    cases = [call_case(name, *case) for name, case in (CASES | (changes or {})).items() if case]
    return json.dumps(make_corpus(cases), indent=1)


def hooked_files():
    return {
        "system1.toml": CORPUS + HOOK + FLOORS,
        "corpus.json": corpus(),
        "rules.txt": "reset --hard\npush --force\n",
        "guard.sh": GUARD,
        "README.md": "A tpyo.\n",
    }


class Clone:
    """It starts with `files` committed on main, and is then on the branch `topic`."""

    def __init__(self, folder, files):
        self.folder = Path(folder)
        self.git("init", "--initial-branch=main", "--template=")
        self.commit(files)
        self.git("switch", "--create", "topic")

    def git(self, *arguments):
        who = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid")
        command = ["git", *who, "-c", "protocol.file.allow=always", *arguments]
        alone = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_OPTIONAL_LOCKS": "0"}
        done = subprocess.run(command, cwd=self.folder, env=alone, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, files):
        for name, content in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink() if content is None else path.write_text(content)

    def commit(self, files):
        self.write(files)
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", "Change")

    def commit_on_main(self, files, *, update=True):
        """With `update`, the topic starts anew from there."""
        self.git("switch", "main")
        self.commit(files)
        self.git("switch", *(["--force-create"] if update else []), "topic")

    def check(self, *flags):
        """A click Result with the JSON as `document`, and its findings' `kinds` and `calls`."""
        result = system1("check", "--format", "json", *flags)
        assert result.exit_code != 2, result.output
        result.document = json.loads(result.stdout)
        result.kinds = [finding["kind"] for finding in result.document["findings"]]
        result.calls = {change["case_id"]: change for change in result.document["changes"]}
        result.outcome = result.document["status"], *result.kinds
        assert result.exit_code == result.document["exit_status"]
        return result

    def state(self):
        """Every file, git's own among them."""
        files = (path for path in self.folder.rglob("*") if path.is_file())
        return {path: path.read_bytes() for path in files}
