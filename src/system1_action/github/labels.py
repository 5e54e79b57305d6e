"""Who put a label on a pull request, and when."""

from dataclasses import dataclass

from pydantic import AwareDatetime

from system1_action.github.client import Repository, Resource, at


class _Event(Resource, frozen=True):
    id: int
    event: str
    created_at: AwareDatetime
    label: str = at("label.name", default="")
    actor: str | None = at("actor.login", default=None)
    actor_kind: str | None = at("actor.type", default=None)


@dataclass(frozen=True, kw_only=True)
class Labelling:
    person: str | None
    """None for an app, a bot or a deleted account."""
    moment: AwareDatetime
    has_another_base: bool
    """Whether someone has changed the pull request's base since."""


def last_labelling(repo: Repository, number: int, label: str) -> Labelling | None:
    """Who added the label last. None if it is not there. GitHub ignores letter case."""
    pages = repo.pages(f"/issues/{number}/events", needs="pull-requests: read")
    events = [event for page in pages for event in page.parse(list[_Event])]
    own = [event for event in events if event.label.lower() == label.lower()]
    last = max(own, key=lambda event: (event.created_at, event.id), default=None)
    if last is None or last.event != "labeled":
        return None
    return Labelling(
        person=last.actor if last.actor_kind == "User" else None,
        moment=last.created_at,
        has_another_base=any(
            event.event == "base_ref_changed" and event.created_at >= last.created_at
            for event in events
        ),
    )
