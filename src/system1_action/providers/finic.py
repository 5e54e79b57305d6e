"""Finic Grayson."""

from system1_action.providers.dialect import Dialect

FINIC = Dialect(
    path="/v1/ask",
    evidence_field="data",
    request_id_header="x-request-id",
    key_variable="FINIC_API_KEY",
    default_base_url="https://api.finic.ai",
    default_model="grayson-1",
    default_usd_per_million=0.035,
    retried_statuses=frozenset({429, 500, 502, 503, 504}),
)
