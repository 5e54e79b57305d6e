"""One fake repository's state, with plain methods to seed and inspect it."""

import hashlib
import io
import zipfile
from dataclasses import dataclass, field
from pathlib import Path

BOT = "github-actions[bot]"
NO_COMMIT = "0" * 40


@dataclass
class Comment:
    id: int
    number: int
    author: str
    body: str
    created_at: str
    reactions: list = field(default_factory=list)  # (login, content)


@dataclass
class Issue:
    number: int
    author: str
    title: str
    body: str | None
    created_at: str
    state: str = "open"
    state_reason: str | None = None
    locked: bool = False
    comments: list = field(default_factory=list)
    labels: list = field(default_factory=list)
    events: list = field(
        default_factory=list
    )  # oldest first: {id, event, actor, created_at, label}


@dataclass(kw_only=True)
class Pull(Issue):
    head_repo: "FakeRepository | None"  # set it to None to delete the fork
    head_ref: str
    head_sha: str
    base_ref: str
    base_sha: str


@dataclass
class Run:
    id: int
    event: str
    path: str
    branch: str
    sha: str
    head_repo: "FakeRepository"
    created_at: str


@dataclass
class Artifact:
    id: int
    name: str
    run: Run
    archive: bytes = field(repr=False)
    digest: str | None
    created_at: str
    expired: bool = False

    @property
    def files(self):
        with zipfile.ZipFile(io.BytesIO(self.archive)) as archive:
            return {name: archive.read(name) for name in archive.namelist()}


def zip_of(files):
    """A zip of {name: text or bytes}, or of a folder less its hidden files, as uploads are."""
    if isinstance(files, Path):
        paths = [path.relative_to(files) for path in sorted(files.rglob("*")) if path.is_file()]
        visible = [path for path in paths if not any(part[0] == "." for part in path.parts)]
        files = {path.as_posix(): (files / path).read_bytes() for path in visible}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


class FakeRepository:
    """Made by `FakeGitHub.add_repository`. Tests may read and change every attribute."""

    def __init__(self, github, name, *, default_branch, private):
        self.github = github
        self.id = github.next_id()
        self.name = name
        self.owner = name.partition("/")[0]
        self.default_branch = default_branch
        self.private = private
        self.is_fork = False
        self.has_issues = True
        self.actions_may_open_pulls = True
        self.pushed_at = github.now()
        self.roles = {self.owner: "admin"}  # login -> admin, maintain, write, triage or read
        self.branches = {}  # name -> commit
        self.protected = set()  # branches that the API may not change
        self.activity = []  # oldest first
        self.threads = {}  # number -> Issue or Pull
        self.statuses = []  # oldest first: {sha, state, context, description, target_url}
        self.runs = {}
        self.artifacts = []

    @property
    def issues(self):
        return [thread for thread in self.threads.values() if not isinstance(thread, Pull)]

    @property
    def pulls(self):
        return [thread for thread in self.threads.values() if isinstance(thread, Pull)]

    def push(self, branch, files, *, at=None, commit_date=None):
        """Commit {path: text, bytes, Symlink or None}; a new branch starts from the default."""
        at = at or self.github.now()
        parent = self.branches.get(branch) or self.branches.get(self.default_branch)
        sha = self.github.git.commit_files(parent, files, "Change files", commit_date or at)
        self.move(branch, sha, at=at)
        return sha

    def move(self, branch, sha, *, at=None):
        """Point a branch at any commit, or delete it with None. Open pull requests follow."""
        before = self.branches.pop(branch, None)
        self.pushed_at = at or self.github.now()
        kind = "branch_deletion" if sha is None else "push" if before else "branch_creation"
        self.activity.append(
            {
                "id": self.github.next_id(),
                "ref": f"refs/heads/{branch}",
                "before": before or NO_COMMIT,
                "after": sha or NO_COMMIT,
                "timestamp": self.pushed_at,
                "activity_type": kind,
            }
        )
        if sha is None:
            return
        self.branches[branch] = sha
        for repository in self.github.repositories.values():
            for pull in repository.pulls:
                if (pull.head_repo, pull.head_ref, pull.state) == (self, branch, "open"):
                    pull.head_sha = sha

    def files(self, ref=None):
        """{path: bytes} at a branch or commit."""
        git = self.github.git
        return git.files(git.commits[self.branches.get(ref or self.default_branch, ref)].tree)

    def fork(self, owner):
        fork = self.github.add_repository(
            f"{owner}/{self.name.partition('/')[2]}",
            default_branch=self.default_branch,
            private=self.private,
        )
        fork.is_fork, fork.branches, fork.activity = True, dict(self.branches), []
        return fork

    def add_issue(self, title="An issue", body="", *, author="someone"):
        number = max(self.threads, default=0) + 1
        self.threads[number] = Issue(number, author, title, body, self.github.now())
        return self.threads[number]

    def add_pull(
        self, branch, *, fork=None, base=None, number=None, title="A change", body="", author=None
    ):
        """Open a pull request from `branch`, which is pushed first if it does not exist."""
        source, base = fork or self, base or self.default_branch
        number = number or max(self.threads, default=0) + 1
        self.threads[number] = Pull(
            number,
            author or source.owner,
            title,
            body,
            head_repo=source,
            head_ref=branch,
            head_sha=source.branches.get(branch) or source.push(branch, {"change.txt": branch}),
            base_ref=base,
            base_sha=self.branches[base],
            created_at=self.github.now(),
        )
        return self.threads[number]

    def add_comment(self, number, body, *, author="someone", at=None):
        comment = Comment(self.github.next_id(), number, author, body, at or self.github.now())
        self.threads[number].comments.append(comment)
        return comment

    def label(self, thread, name, *, by="octo", at=None):
        thread.labels.append(name)
        self._add_event(thread, "labeled", by, at, label=name)

    def unlabel(self, thread, name, *, by="octo"):
        thread.labels.remove(name)
        self._add_event(thread, "unlabeled", by, None, label=name)

    def change_base(self, pull, base, *, by="octo"):
        pull.base_ref, pull.base_sha = base, self.branches[base]
        self._add_event(pull, "base_ref_changed", by, None)

    def _add_event(self, thread, event, actor, at, label=None):
        when = {"id": self.github.next_id(), "created_at": at or self.github.now()}
        thread.events.append({"event": event, "actor": actor, "label": label, **when})

    def add_run(
        self,
        id=None,
        *,
        event="push",
        branch=None,
        sha=None,
        fork=None,
        path=".github/workflows/evaluate.yml",
    ):
        source, branch = fork or self, branch or self.default_branch
        sha = sha or source.branches[branch]
        run = Run(id or self.github.next_id(), event, path, branch, sha, source, self.github.now())
        self.runs[run.id] = run
        return run

    def add_artifact(self, name, content, *, run=None, expired=False, at=None):
        """Store a folder (`Path`), {name: content} or a zip's bytes; by default in a new run."""
        archive = content if isinstance(content, bytes) else zip_of(content)
        digest = f"sha256:{hashlib.sha256(archive).hexdigest()}"
        run, at = run or self.add_run(), at or self.github.now()
        self.artifacts.append(
            Artifact(self.github.next_id(), name, run, archive, digest, at, expired)
        )
        return self.artifacts[-1]
