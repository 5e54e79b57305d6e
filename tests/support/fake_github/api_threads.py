"""Issues, pull requests, comments, reactions and collaborators."""

from . import payloads
from .repository import BOT, Pull
from .routing import Rejected, Reply, found, route

_EITHER = ("issues", "pull_requests")


def _writable_thread(request, number):
    thread = found(request.repo.threads.get(int(number)))
    request.require("pull_requests" if isinstance(thread, Pull) else "issues")
    return thread


def _writable_comment(request, comment_id):
    comments = {c.id: c for thread in request.repo.threads.values() for c in thread.comments}
    comment = found(comments.get(int(comment_id)))
    return _writable_thread(request, comment.number), comment


def _text(request, *required):
    text = request.body(*required).get("body")
    if len(text or "") > 65_536:
        raise Rejected(422, "Body is too long (maximum is 65536 characters)")
    return text


def _pull(repo, number):
    thread = repo.threads.get(int(number))
    return found(thread if isinstance(thread, Pull) else None)


def _listed(request, threads):
    state = request.call.query.get("state", "open")
    threads = [thread for thread in threads if state in ("all", thread.state)]
    return threads if request.call.query.get("direction") == "asc" else threads[::-1]


def _edit(request, thread):
    changes = request.body()
    if len(changes.get("body") or "") > 65_536:
        del changes["body"]  # GitHub was seen to answer 200 and keep the old text
    for name in changes.keys() & {"title", "body", "state", "state_reason"}:
        setattr(thread, name, changes[name])


@route("GET", r"/issues/(\d+)/comments", *_EITHER)
def list_comments(request, repo, number):
    return request.page(found(repo.threads.get(int(number))).comments, payloads.comment)


@route("GET", r"/issues/(\d+)/events", *_EITHER)
def list_events(request, repo, number):
    return request.page(found(repo.threads.get(int(number))).events, payloads.issue_event)


@route("POST", r"/issues/(\d+)/comments", *_EITHER)
def create_comment(request, repo, number):
    thread = _writable_thread(request, number)
    if thread.locked:
        raise Rejected(403, "Unable to create comment because issue is locked.")
    comment = repo.add_comment(thread.number, _text(request, "body"), author=request.token.login)
    return Reply(201, payloads.comment(repo, comment))


@route("PATCH", r"/issues/comments/(\d+)", *_EITHER)
def edit_comment(request, repo, comment_id):
    _, comment = _writable_comment(request, comment_id)
    comment.body = _text(request, "body")
    return payloads.comment(repo, comment)


@route("DELETE", r"/issues/comments/(\d+)", *_EITHER)
def delete_comment(request, repo, comment_id):
    thread, comment = _writable_comment(request, comment_id)
    thread.comments.remove(comment)
    return Reply(204)


@route("POST", r"/issues/comments/(\d+)/reactions", *_EITHER)
def react(request, repo, comment_id):
    _, comment = _writable_comment(request, comment_id)
    login, content = request.token.login, request.body("content")["content"]
    if content not in ("+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes"):
        raise Rejected(422, "Validation Failed")
    is_new = (login, content) not in comment.reactions
    comment.reactions += [(login, content)] * is_new
    reaction = {"id": comment.id, "node_id": "node", "user": payloads.user(repo, login)}
    reaction |= {"content": content, "created_at": repo.github.now()}
    return Reply(201 if is_new else 200, reaction)


@route("GET", "/issues", "issues")
def list_issues(request, repo):
    threads = repo.threads.values() if repo.has_issues else repo.pulls
    return request.page(_listed(request, threads), payloads.issue)


@route("POST", "/issues", "issues")
def create_issue(request, repo):
    if not repo.has_issues:
        raise Rejected(410, "Issues are disabled for this repo")
    title = request.body("title")["title"]
    issue = repo.add_issue(title, _text(request), author=request.token.login)
    return Reply(201, payloads.issue(repo, issue))


@route("PATCH", r"/issues/(\d+)", *_EITHER)
def edit_issue(request, repo, number):
    thread = _writable_thread(request, number)
    _edit(request, thread)
    return payloads.issue(repo, thread)


@route("GET", r"/pulls/(\d+)", "pull_requests", "contents")
def get_pull(request, repo, number):
    return payloads.pull(repo, _pull(repo, number))


@route("GET", "/pulls", "pull_requests")
def list_pulls(request, repo):
    owner, qualified, branch = request.call.query.get("head", "").partition(":")
    pulls = [
        pull
        for pull in _listed(request, repo.pulls)
        if not qualified  # GitHub ignores a filter that names no owner
        or (pull.head_repo and (pull.head_repo.owner, pull.head_ref) == (owner, branch))
    ]
    return request.page(pulls, payloads.pull)


@route("POST", "/pulls", "pull_requests")
def create_pull(request, repo):
    body, author = request.body("title", "head", "base"), request.token.login
    if author == BOT and not repo.actions_may_open_pulls:
        raise Rejected(403, "GitHub Actions is not permitted to create or approve pull requests.")
    head, base = body["head"].removeprefix(f"{repo.owner}:"), body["base"]
    existing = [(p.head_repo, p.head_ref, p.base_ref) for p in repo.pulls if p.state == "open"]
    if (
        not {head, base} <= repo.branches.keys()
        or (repo, head, base) in existing
        or repo.branches[head] in repo.github.git.history(repo.branches[base])
    ):
        raise Rejected(422, "Validation Failed")
    pull = repo.add_pull(head, base=base, title=body["title"], body=_text(request), author=author)
    return Reply(201, payloads.pull(repo, pull))


@route("PATCH", r"/pulls/(\d+)", "pull_requests")
def edit_pull(request, repo, number):
    pull = _pull(repo, number)
    _edit(request, pull)
    return payloads.pull(repo, pull)


@route("GET", "/collaborators/([^/]+)/permission", "metadata")
def get_permission(request, repo, login):
    role = repo.roles.get(login, "none" if repo.private else "read")
    return {
        "permission": {"maintain": "write", "triage": "read"}.get(role, role),
        "role_name": role,
        "user": payloads.user(repo, login) | {"role_name": role},
    }
