"""The fake's state as GitHub's JSON, with each field that its OpenAPI description requires."""

import zlib

from .repository import BOT, Pull

_USER_LINKS = """avatar events followers following gists html organizations received_events repos
    starred subscriptions"""
_REPOSITORY_LINKS = """archive assignees blobs branches clone collaborators comments commits
    compare contents contributors deployments downloads events forks git git_commits git_refs
    git_tags hooks issue_comment issue_events issues keys labels languages merges milestones
    notifications pulls releases ssh stargazers statuses subscribers subscription svn tags teams
    trees"""
_REPOSITORY_COUNTS = """forks forks_count network_count open_issues open_issues_count size
    stargazers_count subscribers_count watchers watchers_count"""
_REPOSITORY_FLAGS = """archived disabled has_discussions has_downloads has_pages has_projects
    has_wiki"""
_PULL_LINKS = "comments commits html issue review_comment review_comments self statuses"


def fields(names, value):
    return dict.fromkeys(names.split(), value)


def addresses(url, names=""):
    return {"url": url, "node_id": "node"} | {f"{n}_url": f"{url}/{n}" for n in names.split()}


def api_url(repo, path=""):
    return f"{repo.github.url}/repos/{repo.name}{path}"


def web_url(repo, path=""):
    return f"{repo.github.server_url}/{repo.name}{path}"


def user(repo, login):
    return addresses(f"{repo.github.url}/users/{login}", _USER_LINKS) | {
        "login": login,
        "id": 41898282 if login == BOT else zlib.crc32(login.encode()) >> 1,
        "type": "Bot" if login.endswith("[bot]") else "User",
        "gravatar_id": "",
        "site_admin": False,
    }


def repository(repo):
    return {
        **addresses(api_url(repo), _REPOSITORY_LINKS),
        **fields(_REPOSITORY_COUNTS, 0),
        **fields(_REPOSITORY_FLAGS, False),
        **fields("description homepage language license mirror_url", None),
        **fields("created_at updated_at pushed_at", repo.pushed_at),
        "id": repo.id,
        "name": repo.name.partition("/")[2],
        "full_name": repo.name,
        "html_url": web_url(repo),
        "owner": user(repo, repo.owner),
        "private": repo.private,
        "fork": repo.is_fork,
        "default_branch": repo.default_branch,
        "has_issues": repo.has_issues,
    }


def _thread_url(repo, number):
    kind = "pull" if isinstance(repo.threads[number], Pull) else "issues"
    return web_url(repo, f"/{kind}/{number}")


def _label(repo, name):
    return {
        **addresses(api_url(repo, "/labels/label")),
        **fields("archived_at archived_by", None),
        "id": zlib.crc32(name.encode()),
        "name": name,
        "description": "",
        "color": "ededed",
        "default": False,
    }


def issue_event(repo, event):
    return {
        **addresses(api_url(repo, f"/issues/events/{event['id']}")),
        **fields("commit_id commit_url performed_via_github_app", None),
        **{name: event[name] for name in ("id", "event", "created_at")},
        **({"label": {"name": event["label"], "color": "ededed"}} if event["label"] else {}),
        "actor": event["actor"] and user(repo, event["actor"]),
    }


def _thread(repo, thread):
    return {
        **fields("assignee closed_at milestone", None),
        **fields("created_at updated_at", thread.created_at),
        "id": repo.id * 1000 + thread.number,
        "number": thread.number,
        "html_url": _thread_url(repo, thread.number),
        "title": thread.title,
        "body": thread.body or None,
        "state": thread.state,
        "locked": thread.locked,
        "labels": [_label(repo, name) for name in thread.labels],
        "user": user(repo, thread.author),
        "comments": len(thread.comments),
        "author_association": "NONE",
    }


def issue(repo, thread):
    url = api_url(repo, f"/issues/{thread.number}")
    described = _thread(repo, thread) | addresses(url, "comments events labels repository")
    if isinstance(thread, Pull):
        url = api_url(repo, f"/pulls/{thread.number}")
        described["pull_request"] = fields("url html_url diff_url patch_url", url)
    return described | ({"state_reason": thread.state_reason} if thread.state_reason else {})


def pull(repo, thread):
    def side(source, ref, sha):
        owner = source.owner if source else "unknown"
        return {
            "label": f"{owner}:{ref}",
            "ref": ref,
            "sha": sha,
            "repo": source and repository(source),
            "user": user(repo, owner),
        }

    url = api_url(repo, f"/pulls/{thread.number}")
    links = "comments commits diff issue patch review_comment review_comments statuses"
    return {
        **_thread(repo, thread),
        **addresses(url, links),
        **fields("auto_merge merge_commit_sha mergeable merged_at merged_by", None),
        **fields("additions changed_files commits deletions review_comments", 0),
        **fields("draft maintainer_can_modify merged", False),
        "_links": fields(_PULL_LINKS, {"href": url}),
        "mergeable_state": "unknown",
        "head": side(thread.head_repo, thread.head_ref, thread.head_sha),
        "base": side(repo, thread.base_ref, thread.base_sha),
    }


def comment(repo, posted):
    return {
        **addresses(api_url(repo, f"/issues/comments/{posted.id}")),
        **fields("created_at updated_at", posted.created_at),
        "id": posted.id,
        "html_url": f"{_thread_url(repo, posted.number)}#issuecomment-{posted.id}",
        "issue_url": api_url(repo, f"/issues/{posted.number}"),
        "body": posted.body,
        "user": user(repo, posted.author),
        "author_association": "NONE",
    }


def run(repo, ran):
    links = "artifacts cancel check_suite jobs logs rerun workflow"
    return {
        **addresses(api_url(repo, f"/actions/runs/{ran.id}"), links),
        **fields("run_attempt run_number workflow_id", 1),
        **fields("created_at updated_at", ran.created_at),
        "id": ran.id,
        "html_url": web_url(repo, f"/actions/runs/{ran.id}"),
        "display_title": "A run",
        "event": ran.event,
        "path": ran.path,
        "status": "completed",
        "conclusion": "success",
        "head_branch": ran.branch,
        "head_sha": ran.sha,
        "head_commit": None,
        "repository": repository(repo),
        "head_repository": repository(ran.head_repo),
        "pull_requests": [],
    }


def artifact(repo, stored):
    url = api_url(repo, f"/actions/artifacts/{stored.id}")
    return {
        **addresses(url),
        **fields("created_at updated_at", stored.created_at),
        "id": stored.id,
        "name": stored.name,
        "size_in_bytes": len(stored.archive),
        "archive_download_url": f"{url}/zip",
        "expired": stored.expired,
        "expires_at": None,
        "digest": stored.digest,
        "workflow_run": {
            "id": stored.run.id,
            "repository_id": repo.id,
            "head_repository_id": stored.run.head_repo.id,
            "head_branch": stored.run.branch,
            "head_sha": stored.run.sha,
        },
    }


def git_object(repo, kind, sha):
    return {"sha": sha, "url": api_url(repo, f"/git/{kind}/{sha}")}


def reference(repo, branch):
    return addresses(api_url(repo, f"/git/refs/heads/{branch}")) | {
        "ref": f"refs/heads/{branch}",
        "object": git_object(repo, "commits", repo.branches[branch]) | {"type": "commit"},
    }


def commit(repo, sha):
    def linked(sha):
        return git_object(repo, "commits", sha) | {"html_url": web_url(repo, f"/commit/{sha}")}

    stored = repo.github.git.commits[sha]
    person = {"name": "someone", "email": "someone@example.invalid", "date": stored.date}
    unsigned = {"verified": False, "reason": "unsigned"}
    return {
        **linked(sha),
        **fields("author committer", person),
        "node_id": "node",
        "message": stored.message,
        "tree": git_object(repo, "trees", stored.tree),
        "parents": [linked(parent) for parent in stored.parents],
        "verification": unsigned | fields("signature payload verified_at", None),
    }
