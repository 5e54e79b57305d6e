"""TypeSafe Jev, OpenRouter, and self-hosted servers such as Laya."""

from system1_action.providers.dialect import DecisionApi


class SystemOne(DecisionApi):
    name = "systemone"
    default_base_url = "https://api.typesafe.ai"
    default_model = "jev-latest"
    key_variable = "TYPESAFE_API_KEY"
    hosts = ("api.typesafe.ai", "openrouter.ai")
    request_id_header = "x-typesafe-request-id"


SYSTEMONE = SystemOne()
