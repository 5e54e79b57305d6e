"""Every provider, by name."""

from typing import TYPE_CHECKING, Literal

from system1_action.providers import finic, local, none, openai_chat, openai_decisions, systemone
from system1_action.providers.contract import Provider
from system1_action.providers.dialect import DecisionApi
from system1_action.providers.keys import ANY_PROVIDER

PROVIDERS: dict[str, Provider] = {
    provider.name: provider
    for provider in (
        finic.FINIC,
        systemone.SYSTEMONE,
        openai_chat.OpenAIChat(),
        openai_decisions.OpenAIDecisions(),
        local.LOCAL,
        none.NONE,
    )
}
KEY_VARIABLES = [
    *dict.fromkeys(p.key_variable for p in PROVIDERS.values() if p.key_variable),
    ANY_PROVIDER,
]

if TYPE_CHECKING:
    KnownProvider = str
else:
    KnownProvider = Literal[*PROVIDERS]


def provider_named(name: str) -> Provider:
    """The provider with this name.

    One that this version lacks, which a stored document may name, counts as a paid service.
    """
    return PROVIDERS.get(name) or DecisionApi()
