"""Finic Grayson."""

from system1_action.providers.dialect import DecisionApi


class Finic(DecisionApi):
    name = "finic"
    path = "/v1/ask"
    default_base_url = "https://api.finic.ai"
    default_model = "grayson-1"
    default_usd_per_million = 0.035
    key_variable = "FINIC_API_KEY"
    hosts = ("api.finic.ai",)
    evidence_field = "data"
    takes_context = True
    takes_only_text = True
    retried_statuses = (429, 500, 502, 503, 504)

    def needs_key(self, host: str) -> bool:
        """Always true: there is no self-hosted Finic server."""
        return True


FINIC = Finic()
