"""Git objects in memory, shared by all repositories as a fork network shares them."""

import hashlib
from dataclasses import dataclass

FILE, FOLDER, LINK = "100644", "040000", "120000"


@dataclass(frozen=True)
class Symlink:
    target: str


@dataclass(frozen=True)
class Commit:
    tree: str
    parents: tuple
    message: str
    date: str


class GitObjects:
    def __init__(self):
        self.blobs = {}
        self.trees = {}  # hash -> {name: (mode, hash)}
        self.commits = {}

    def add_blob(self, content):
        return _store(self.blobs, content, b"blob %d\0%s" % (len(content), content))

    def add_tree(self, base, changes):
        """The tree `base` (None: empty) with `changes`, {path: (mode, hash) or None}."""
        entries = dict(self.trees[base]) if base else {}
        for path, entry in changes.items():
            name, _, rest = path.partition("/")
            if rest:
                mode, folder = entries.get(name, (None, None))
                folder = self.add_tree(folder if mode == FOLDER else None, {rest: entry})
                entry = (FOLDER, folder) if self.trees[folder] else None
            entries[name] = entry
        entries = {name: entry for name, entry in sorted(entries.items()) if entry}
        return _store(self.trees, entries, repr(entries).encode())

    def add_commit(self, tree, parents, message, date):
        commit = Commit(tree, tuple(parents), message, date)
        return _store(self.commits, commit, repr(commit).encode())

    def commit_files(self, parent, files, message, date):
        """A commit on `parent`; `files` maps paths to text, bytes, a `Symlink` or None."""
        changes = {path: self._entry(content) for path, content in files.items()}
        tree = self.add_tree(self.commits[parent].tree if parent else None, changes)
        return self.add_commit(tree, [parent] if parent else [], message, date)

    def find(self, commit, path):
        """The (mode, hash) at `path`, or (None, None)."""
        mode, sha = FOLDER, self.commits[commit].tree
        for name in filter(None, path.split("/")):
            if mode != FOLDER or name not in self.trees[sha]:
                return None, None
            mode, sha = self.trees[sha][name]
        return mode, sha

    def files(self, tree, prefix=""):
        found = {}
        for name, (mode, sha) in self.trees[tree].items():
            inner = self.files(sha, f"{prefix}{name}/") if mode == FOLDER else None
            found |= {prefix + name: self.blobs[sha]} if inner is None else inner
        return found

    def history(self, commit):
        seen, waiting = set(), [commit]
        while waiting:
            if (sha := waiting.pop()) not in seen:
                seen.add(sha)
                waiting += self.commits[sha].parents
        return seen

    def _entry(self, content):
        if isinstance(content, Symlink):
            return LINK, self.add_blob(content.target.encode())
        if content is None:
            return None
        return FILE, self.add_blob(content.encode() if isinstance(content, str) else content)


def _store(objects, value, serialised):
    sha = hashlib.sha1(serialised).hexdigest()
    objects[sha] = value
    return sha
