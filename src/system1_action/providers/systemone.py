"""TypeSafe Jev, OpenRouter, and self-hosted servers such as Laya."""

from system1_action.providers.dialect import Dialect

SYSTEMONE = Dialect(
    path="/v1/systemone",
    evidence_field="state",
    request_id_header="x-typesafe-request-id",
    key_variable="TYPESAFE_API_KEY",
    default_base_url="https://api.typesafe.ai",
    default_model="jev-latest",
    default_usd_per_million=None,
    retried_statuses=frozenset({408, 429, *range(500, 600)}),
)

# Any other host may be a self-hosted server, which can do without a key.
HOSTS_THAT_NEED_A_KEY = ("api.typesafe.ai", "openrouter.ai")
