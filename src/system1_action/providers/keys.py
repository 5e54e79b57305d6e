"""The key that a run carries, and where it may go."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from system1_action.providers.contract import Provider

ANY_PROVIDER = "SYSTEM1_API_KEY"
"""The variable whose key goes wherever the run's requests go."""
OPENAI_VARIABLE = "OPENAI_API_KEY"
_OPENAI_KEY = re.compile(r"sk-(proj|svcacct|admin|None)-|sk-\w{20}T3BlbkFJ")
_OPENAI_HOST = re.compile(r"(.+\.)?api\.openai\.com")


@dataclass(frozen=True)
class Key:
    value: str = field(repr=False)
    name: str
    """The variable or input that held it."""
    is_for_any_host: bool = True
    """False if it was only found in a variable that other programs use too."""

    def may_go_to(self, host: str) -> bool:
        """Whether it may be sent there. OpenAI's own key is often set for other programs."""
        is_openais = bool(_OPENAI_KEY.match(self.value))
        return self.is_for_any_host or not is_openais or bool(_OPENAI_HOST.fullmatch(host))

    @property
    def why_kept_back(self) -> str:
        return (
            f"{self.name} holds OpenAI's own key, which is sent only to OpenAI. Put this server's "
            f"key in {ANY_PROVIDER} (in a workflow, that secret), even if it is the same one."
        )


def variable_for(provider: Provider, host: str) -> str | None:
    """Where to keep the key of this server, so that it is not mistaken for OpenAI's."""
    is_elsewhere = provider.key_variable == OPENAI_VARIABLE and not _OPENAI_HOST.fullmatch(host)
    return ANY_PROVIDER if is_elsewhere else provider.key_variable


def key_in(environment: Mapping[str, str], provider: Provider) -> Key | None:
    """The provider's key among the variables. None for a provider that takes no key."""
    for name in (ANY_PROVIDER, provider.key_variable) if provider.key_variable else ():
        if value := environment.get(name, "").strip():
            return Key(value, name, is_for_any_host=name == ANY_PROVIDER)
    return None
