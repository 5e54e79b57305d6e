"""The repository itself, its activity, git data and contents."""

import base64
import io
import posixpath
import secrets
import tarfile
from types import SimpleNamespace

from . import payloads
from .git import FILE, FOLDER, LINK
from .routing import Rejected, Reply, found, route

INLINE_LIMIT = 1024 * 1024
RULE = "Changes must be made through a pull request."


def _commit(repo, ref):
    sha = repo.branches.get(ref.removeprefix("refs/heads/"), ref)
    return found(sha if sha in repo.github.git.commits else None)


def _require(condition, message):
    if not condition:
        raise Rejected(422, message)


def _move(repo, branch, sha, status=422):
    if branch in repo.protected:
        raise Rejected(status, f"Repository rule violations found\n\n{RULE}\n\n")
    repo.move(branch, sha)


def _base64(content):
    return base64.encodebytes(content).decode()  # in lines, as GitHub sends it


def _tree(repo, sha):
    git = repo.github.git
    entries = [
        {"path": name, "mode": mode, "sha": entry}
        | ({"type": "tree"} if mode == FOLDER else {"type": "blob", "size": len(git.blobs[entry])})
        for name, (mode, entry) in git.trees[sha].items()
    ]
    return payloads.git_object(repo, "trees", sha) | {"tree": entries, "truncated": False}


def _content(repo, path, mode, sha):
    url = payloads.api_url(repo, f"/contents/{path}")
    return payloads.fields("url git_url html_url download_url", url) | {
        "type": {FOLDER: "dir", LINK: "symlink"}.get(mode, "file"),
        "name": posixpath.basename(path),
        "path": path,
        "sha": sha,
        "size": len(repo.github.git.blobs.get(sha, b"")),
        "_links": payloads.fields("git html self", url),
    }


@route("GET", "", "metadata")
def get_repository(request, repo):
    return payloads.repository(repo)


@route("GET", "/tarball/(.+)", "contents")
def redirect_to_tarball(request, repo, ref):
    git, commit, buffer = repo.github.git, _commit(repo, ref), io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for path, content in repo.files(commit).items():
            member = tarfile.TarInfo(f"{repo.name.replace('/', '-')}-{commit[:7]}/{path}")
            if git.find(commit, path)[0] == LINK:
                member.type, member.linkname = tarfile.SYMTYPE, content.decode()
            else:
                member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    signature = f"SIGNED-{secrets.token_hex(8)}"
    repo.github.signed[signature] = SimpleNamespace(archive=buffer.getvalue())
    location = f"{repo.github.storage_url}/blobs/{commit}.tar.gz?sig={signature}"
    return Reply(302, headers={"Location": location})


@route("GET", "/activity", "contents")
def list_activity(request, repo):
    ref = request.call.query.get("ref")
    pushes = [push for push in reversed(repo.activity) if ref in (None, push["ref"])]
    size = min(int(request.call.query.get("per_page", 30)), 100)
    return [push | {"node_id": "node", "actor": None} for push in pushes[:size]]


@route("GET", "/git/ref/heads/(.+)", "contents")
def get_reference(request, repo, branch):
    found(repo.branches.get(branch))
    return payloads.reference(repo, branch)


@route("POST", "/git/refs", "contents")
def create_reference(request, repo):
    body = request.body("ref", "sha")
    branch = body["ref"].removeprefix("refs/heads/")
    _require(branch != body["ref"], "Reference name is not valid")
    _require(branch not in repo.branches, "Reference already exists")
    _require(body["sha"] in repo.github.git.commits, "Object does not exist")
    _move(repo, branch, body["sha"])
    return Reply(201, payloads.reference(repo, branch))


@route("PATCH", "/git/refs/heads/(.+)", "contents")
def update_reference(request, repo, branch):
    body, git = request.body("sha"), repo.github.git
    _require(branch in repo.branches, "Reference does not exist")
    _require(body["sha"] in git.commits, "Object does not exist")
    is_fast_forward = repo.branches[branch] in git.history(body["sha"])
    _require(is_fast_forward or body.get("force"), "Update is not a fast forward")
    _move(repo, branch, body["sha"])
    return payloads.reference(repo, branch)


@route("GET", "/git/blobs/([0-9a-f]{40})", "contents")
def get_blob(request, repo, sha):
    content = found(repo.github.git.blobs.get(sha))
    blob = payloads.git_object(repo, "blobs", sha) | {"node_id": "node", "size": len(content)}
    return blob | {"encoding": "base64", "content": _base64(content)}


@route("POST", "/git/blobs", "contents")
def create_blob(request, repo):
    if not repo.branches:
        raise Rejected(409, "Git Repository is empty.")
    body = request.body("content")
    decode = base64.b64decode if body.get("encoding") == "base64" else str.encode
    sha = repo.github.git.add_blob(decode(body["content"]))
    return Reply(201, payloads.git_object(repo, "blobs", sha))


@route("GET", "/git/trees/(.+)", "contents")
def get_tree(request, repo, ref):
    git = repo.github.git
    return _tree(repo, ref if ref in git.trees else git.commits[_commit(repo, ref)].tree)


@route("POST", "/git/trees", "contents")
def create_tree(request, repo):
    body, git = request.body("tree"), repo.github.git
    _require(all(entry.get("sha") in git.blobs for entry in body["tree"]), "Invalid tree info")
    _require(body.get("base_tree") in (None, *git.trees), "Invalid base tree")
    changes = {entry["path"]: (entry["mode"], entry["sha"]) for entry in body["tree"]}
    return Reply(201, _tree(repo, git.add_tree(body.get("base_tree"), changes)))


@route("GET", "/git/commits/([0-9a-f]{40})", "contents")
def get_commit(request, repo, sha):
    return payloads.commit(repo, _commit(repo, sha))


@route("POST", "/git/commits", "contents")
def create_commit(request, repo):
    body, git = request.body("message", "tree"), repo.github.git
    parents = body.get("parents", [])
    _require(body["tree"] in git.trees, "Tree SHA does not exist")
    _require(all(parent in git.commits for parent in parents), "Parent SHA does not exist")
    sha = git.add_commit(body["tree"], parents, body["message"], repo.github.now())
    return Reply(201, payloads.commit(repo, sha))


@route("GET", "/contents/(.*)", "contents")
def get_content(request, repo, path):
    if not repo.branches:
        raise Rejected(404, "This repository is empty.")
    git, accept = repo.github.git, request.call.headers.get("accept", "")
    commit = _commit(repo, request.call.query.get("ref", repo.default_branch))
    mode, sha = git.find(commit, path)
    if found(mode) == FOLDER:
        entries = [_content(repo, f"{path}/{n}", *entry) for n, entry in git.trees[sha].items()]
        as_object = _content(repo, path, mode, sha) | {"entries": entries}
        return as_object if ".object" in accept else entries
    if mode == LINK:  # GitHub follows a link to a file in the repository without saying so
        target = git.blobs[sha].decode()
        inside = posixpath.normpath(posixpath.join(posixpath.dirname(path), target))
        if git.find(commit, inside)[0] != FILE:
            return _content(repo, path, mode, sha) | {"target": target}
        mode, sha = git.find(commit, inside)
    if ".raw" in accept:
        return git.blobs[sha]
    described = _content(repo, path, mode, sha)
    if described["size"] <= INLINE_LIMIT:
        return described | {"encoding": "base64", "content": _base64(git.blobs[sha])}
    if ".object" in accept:
        return described | {"encoding": "none", "content": ""}
    raise Rejected(403, "This API returns blobs up to 1 MB in size.")


@route("PUT", "/contents/(.+)", "contents")
def put_content(request, repo, path):
    body, git = request.body("message", "content"), repo.github.git
    branch = body.get("branch") or repo.default_branch
    is_first = not repo.branches and branch == repo.default_branch
    parent = None if is_first else found(repo.branches.get(branch))
    _, current = git.find(parent, path) if parent else (None, None)
    _require(current is None or "sha" in body, 'Invalid request.\n\n"sha" wasn\'t supplied.')
    if current and body["sha"] != current:  # for an absent file, GitHub ignores `sha`
        raise Rejected(409, f"{path} does not match {body['sha']}")
    files = {path: base64.b64decode(body["content"], validate=True)}
    sha = git.commit_files(parent, files, body["message"], repo.github.now())
    _move(repo, branch, sha, status=409)
    content = _content(repo, path, *git.find(sha, path))
    return Reply(
        200 if current else 201, {"content": content, "commit": payloads.commit(repo, sha)}
    )


@route("GET", r"/compare/(.+)\.\.\.(.+)", "contents")
def compare(request, repo, base, head):
    def described(sha):
        commit = payloads.commit(repo, sha)
        nobody = payloads.fields("author committer", {})
        details = {"commit": commit | {"comment_count": 0}, "comments_url": commit["url"]}
        return commit | nobody | details

    git, base = repo.github.git, _commit(repo, base)
    old, new = git.history(base), git.history(_commit(repo, head))
    merge_base = found(max(old & new, key=lambda sha: len(git.history(sha)), default=None))
    ahead, behind = sorted(new - old), len(old - new)
    url = payloads.api_url(repo, f"/compare/{base}...{head}")
    return payloads.addresses(url, "diff html patch permalink") | {
        "status": [["identical", "behind"], ["ahead", "diverged"]][bool(ahead)][bool(behind)],
        "ahead_by": len(ahead),
        "behind_by": behind,
        "total_commits": len(ahead),
        "base_commit": described(base),
        "merge_base_commit": described(merge_base),
        "commits": [
            described(sha) for sha in ahead[: int(request.call.query.get("per_page", 250))]
        ],
    }
