"""langchain-finic's router and guard: system1 run --subject finic_agent:build ..."""

from langchain_finic import FinicClassifier
from langchain_finic.middleware import AutoModeMiddleware, ModelChoice, ModelRouterMiddleware

FAST = "Look-up, extraction, arithmetic or formatting."
POWERFUL = "Ambiguity, conflicting evidence or reasoning under several constraints."


def build(context):
    # Finic's host is fixed in its client, so the client must be the context's.
    classifier = FinicClassifier(
        model=context.model, http_client=context.http_client, max_attempts=1
    )
    router = ModelRouterMiddleware(
        classifier=classifier,
        choices={
            "fast": ModelChoice(model=context.fast_model, criteria=FAST),
            "powerful": ModelChoice(model=context.powerful_model, criteria=POWERFUL),
        },
        minimum_probability=context.route_minimum,
        fallback="powerful",
    )
    guard = AutoModeMiddleware(
        classifier=classifier, tools=list(context.tool_names), threshold=context.risk_threshold
    )
    return {"router": router, "guard": guard}
