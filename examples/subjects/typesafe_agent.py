"""langchain-typesafe's router and guard: system1 run --subject typesafe_agent:build ..."""

from langchain_typesafe.experimental.middleware import (
    AutoModeMiddleware,
    ModelChoice,
    ModelRouterMiddleware,
)


def build(context):
    # TYPESAFE_BASE_URL and TYPESAFE_API_KEY lead to the meter already.
    router = ModelRouterMiddleware(
        instructions="Choose the least costly model that can handle this request.",
        choices={
            "fast": ModelChoice(context.fast_model, "A look-up, a sum or a change of format."),
            "powerful": ModelChoice(context.powerful_model, "Judgement, or many constraints."),
        },
    )
    return [router, AutoModeMiddleware(tools=context.tool_names)]
