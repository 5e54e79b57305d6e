"""The framework traces in Langfuse's repository. Each tool was read off the trace itself."""

import pytest

from support.public_data import DATA

TRACES = DATA / "real-logs/langfuse"
CALLS = {
    "agno-2025-06-11": ["duckduckgo_search"],
    "claude-agent-2025-12-22": ["mcp__weather__get_weather"] * 2,
    "csharp-agent-with-gemini-2026-03-09": ["get_custom_report", "final_result"],
    "google-adk-2025-08-28": ["say_hello"],
    "koog-2025-08-26": ["HelloTool", "ByeTool"],
    "langgraph-js-2025-10-30": ["get_weather"],
    "langgraph-python-2025-08-22": ["Web-Search"],
    "microsoft-agent-2025-12-17": ["get_weather"],
    "openai-agents-2025-09-30": ["get_weather"],
    "pydantic-ai-tools-2025-12-04": [
        *("get_pun_suggestion", "get_dad_joke_suggestion", "get_one_liner_suggestion"),
        "final_result",
    ],
    "vercel-aisdk-2025-11-17": ["getWeather"],
}


@pytest.mark.skipif(not TRACES.is_dir(), reason="the public traces are not here")
@pytest.mark.parametrize("name", CALLS)
def test_each_call_is_one_case_with_the_users_request(from_logs, name):
    cases = from_logs(TRACES / f"{name}.trace.json")
    assert [case.evidence["tool"]["name"] for case in cases] == CALLS[name]
    for case in cases:
        assert any(m["role"] == "user" and m["content"] for m in case.evidence["messages"])
    assert "Skipped" not in from_logs.output
