"""Workflow runs, artifacts and their storage host, and commit statuses."""

import random
import re
import secrets

from . import payloads
from .routing import Rejected, Reply, found, route

_UPLOAD = re.compile(r"/_test/repos/([^/]+/[^/]+)/runs/(\d+)/artifacts/(.+)")


def _artifact_page(request, artifacts):
    name = request.call.query.get("name")
    artifacts = [artifact for artifact in artifacts if name in (None, artifact.name)]
    random.Random(1).shuffle(artifacts)  # GitHub documents no order
    return request.page(artifacts, payloads.artifact, key="artifacts")


@route("GET", "/actions/artifacts", "actions")
def list_artifacts(request, repo):
    return _artifact_page(request, repo.artifacts)


@route("GET", r"/actions/runs/(\d+)/artifacts", "actions")
def list_run_artifacts(request, repo, run_id):
    run = found(repo.runs.get(int(run_id)))
    return _artifact_page(request, [each for each in repo.artifacts if each.run.id == run.id])


@route("GET", r"/actions/runs/(\d+)", "actions")
def get_run(request, repo, run_id):
    return payloads.run(repo, found(repo.runs.get(int(run_id))))


@route("GET", r"/actions/artifacts/(\d+)/zip", "actions")
def redirect_to_storage(request, repo, artifact_id):
    artifact = found({each.id: each for each in repo.artifacts}.get(int(artifact_id)))
    if artifact.expired:
        raise Rejected(410, "Artifact has expired")
    signature = f"SIGNED-{secrets.token_hex(8)}"
    repo.github.signed[signature] = artifact
    location = f"{repo.github.storage_url}/blobs/{artifact.id}.zip?sig={signature}"
    return Reply(302, headers={"Location": location})


def serve_storage(github, call):
    """A signed address works once, in place of for one minute, and never with a token."""
    artifact = github.signed.pop(call.query.get("sig"), None)
    if "authorization" in call.headers or artifact is None:
        return Reply(403, b"AuthenticationFailed")
    return Reply(200, artifact.archive, {"Content-Type": "application/zip"})


def serve_upload(github, call):
    """See `FakeGitHub.upload_url`."""
    name, run_id, artifact_name = found(_UPLOAD.fullmatch(call.path)).groups()
    if re.search(r'[":<>|*?\\/\r\n]', artifact_name):
        raise Rejected(400, "The artifact name is not valid")
    repo = found(github.repositories.get(name))
    run = repo.runs.get(int(run_id)) or repo.add_run(int(run_id))
    for earlier in [a for a in repo.artifacts if (a.run.id, a.name) == (run.id, artifact_name)]:
        if call.query.get("overwrite") != "true":
            raise Rejected(409, "An artifact with this name already exists on the workflow run")
        repo.artifacts.remove(earlier)
    artifact = repo.add_artifact(artifact_name, call.data, run=run)
    return Reply(201, payloads.artifact(repo, artifact))


@route("POST", "/statuses/([0-9a-f]{40})", "statuses")
def create_status(request, repo, sha):
    status = {"context": "default", "description": None, "target_url": None} | request.body("state")
    if sha not in repo.github.git.commits:
        raise Rejected(422, f"No commit found for SHA: {sha}")
    if status["state"] not in ("error", "failure", "pending", "success"):
        raise Rejected(422, "Validation Failed")
    if len(status["description"] or "") > 140:
        raise Rejected(422, "Validation Failed")
    repo.statuses.append(status | {"sha": sha})
    status |= payloads.addresses(payloads.api_url(repo, f"/statuses/{sha}"), "avatar")
    status |= payloads.fields("created_at updated_at", repo.github.now())
    creator = payloads.user(repo, request.token.login)
    return Reply(201, status | {"id": repo.github.next_id(), "creator": creator})
