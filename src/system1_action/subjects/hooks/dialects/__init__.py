"""How each agent talks to its hooks. A module's `EVENTS` begins with its usual event."""

from importlib import import_module

from system1_action.subjects.hooks.dialect import Dialect


def events_of(agent: str) -> tuple[Dialect, ...]:
    """The agent's events that can decide a call. The first is the one for a bare command."""
    module, _, variant = agent.partition("-")
    events: tuple[Dialect, ...] = import_module(f"{__package__}.{module}").EVENTS
    return tuple(sorted(events, key=lambda event: event.variant != variant))
