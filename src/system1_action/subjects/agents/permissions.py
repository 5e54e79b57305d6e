"""What an agent makes of a call, apart from its hooks."""

from collections.abc import Iterator, Mapping, Sequence

from pydantic_core import from_json, to_json

from system1_action.core.agents import AGENT_TITLES, for_agent
from system1_action.core.digests import digest
from system1_action.core.errors import Refusal
from system1_action.core.vocabulary import LABELS
from system1_action.settings.declared import Settings
from system1_action.subjects.explanation import Layer, Rule, Unjudged
from system1_action.subjects.hooks.calls import Call
from system1_action.subjects.hooks.settings_files import SettingsFile, value_at


class NoAnswer(Exception):
    """The agent gave no decision. The message may quote the call."""


class Permissions:
    """One agent's rules and mode. Its methods are called from several threads at once."""

    rules: Sequence[Rule] = ()
    unjudged: Sequence[Unjudged] = ()
    warnings: Sequence[str] = ()
    """Sentences for the user's terminal. They name files."""
    mode: str | None = None
    version: str | None = None
    """Of the agent, if it is asked."""
    terms: Mapping[str, object]
    """All in the settings that its answers depend on, for the freeze."""
    can_prompt = True
    """False in a mode that blocks a call in place of asking a person."""

    @property
    def mode_for_hooks(self) -> str:
        return "default"

    def prepare(self, calls: Sequence[Call]) -> None:
        """Asks about many calls at once, so that `answer` need not. Raises NoAnswer."""

    def answer(self, call: Call) -> Layer:
        """The rule or the default that decides the call. Raises NoAnswer."""
        raise NotImplementedError

    def yields_to_hooks(self, call: Call) -> bool:
        """Whether a hook's allow or ask replaces the answer. A hook's block always does."""
        return False

    def close(self) -> None:
        return None


def strictest(layers: Sequence[Layer]) -> Layer:
    """The most cautious of these answers. Among equals, a rule comes before the default."""
    order = (None, *LABELS["screen"])
    return max(layers, key=lambda layer: (order.index(layer.label), layer.kind != "default"))


def chosen_mode(settings: Settings, agent: str, known: Sequence[str]) -> str | None:
    """The mode that `agent_mode` names for this agent."""
    mode = for_agent(settings.agent_mode, agent)
    if mode is None or mode in known:
        return mode
    raise Refusal(
        f"agent-mode: `{mode}` is no mode of {AGENT_TITLES[agent]} that can be judged. "
        f"Choose from {', '.join(known)}."
    )


def unjudged_keys(file: SettingsFile, keys: Sequence[str]) -> Iterator[Unjudged]:
    """A part for each of the dotted `keys` that the file sets."""
    for key in keys:
        if (value := value_at(file.content, key)) not in (None, {}, []):
            yield unjudged(f"the setting `{key}`", file.name, value)


def unjudged(what: str, file: str | None, definition: object) -> Unjudged:
    # TOML has dates and infinities, which JSON has not.
    plain = from_json(to_json(definition, inf_nan_mode="strings"))
    return Unjudged(what=what, file=file, sha256=digest(plain))
