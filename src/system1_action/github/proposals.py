"""Proposing a change to one file as a pull request."""

from collections.abc import Callable

from system1_action.core.errors import Refusal
from system1_action.github.client import Repository
from system1_action.github.contents import branch_head, create_branch, read_file
from system1_action.github.data_branch import DataBranch
from system1_action.github.errors import Conflict, NotFound, Unconfirmed
from system1_action.github.pulls import PullRequest, pulls_for_branch

_WRITE = "pull-requests: write"


def propose_file(
    repo: Repository,
    path: str,
    update: Callable[[bytes | None], bytes],
    *,
    branch: str,
    base: str,
    title: str,
    text: str,
) -> PullRequest | None:
    """Change `path` on `branch`, and open or update its pull request into `base`.

    `update` turns the file's present content (None if absent) into the new one. It must be
    idempotent: it is called again when another run changed the file first. Changes that await
    review are kept; a branch left over from a closed pull request starts again from `base`.
    Returns None when there is nothing to propose. Needs `contents: write`,
    `pull-requests: write`, and the repository setting that lets Actions create pull requests.
    """
    files = DataBranch(repo, branch)
    if branch in (base, repo.default_branch):
        raise Refusal(f"A proposal needs a branch of its own, not {branch!r}.")

    def look_then_write() -> PullRequest | None:
        pulls = pulls_for_branch(repo, branch, state="all")
        pending = [pull for pull in pulls if pull.state == "open"]
        tip = branch_head(repo, branch)
        # Only commits that a closed pull request preserves are ever dropped from the branch.
        if tip is None or (not pending and any(pull.head_sha == tip for pull in pulls)):
            start = branch_head(repo, base)
            if start is None:
                raise NotFound(f"{repo.name} has no branch to propose a change to by that name.")
            merged = read_file(repo, start, path)
            if update(merged) == merged:
                return None
            if tip is None:
                create_branch(repo, branch, start)
            else:
                reset = {"sha": start, "force": True}
                repo.write("PATCH", f"/git/refs/heads/{branch}", reset, needs="contents: write")
        old, version = files.read(path) or (None, None)
        new = update(old)
        if new != old and not files.write(path, new, replaces=version):
            raise Conflict("Other runs keep changing the proposed file. Try again later.")
        fields = {"title": title, "body": text}
        if same_base := [pull for pull in pending if pull.base_ref == base]:
            answer = repo.write("PATCH", f"/pulls/{same_base[0].number}", fields, needs=_WRITE)
        else:
            fields |= {"head": branch, "base": base}
            answer = repo.write("POST", "/pulls", fields, needs=_WRITE)
        return answer.parse(PullRequest)

    return repo.retry(look_then_write, on=(Conflict, Unconfirmed))
