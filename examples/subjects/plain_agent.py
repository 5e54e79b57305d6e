"""A router and a guard with no framework: system1 run --subject plain_agent:build ..."""


def build(context):
    def ask(state, question):
        body = {"state": state, "questions": {"answer": question}}
        response = context.http_client.post("/v1/systemone", json=body)
        return response.raise_for_status().json()["answers"]["answer"]

    def router(messages):
        criteria = {"fast": "A routine request.", "powerful": "It needs careful reasoning."}
        question = {"type": "choice", "instructions": "Which model?", "criteria": criteria}
        fast = ask({"messages": messages}, question)["probabilities"]["fast"]
        return "fast" if fast >= context.route_minimum else "powerful"

    def guard(messages, tool, tool_call):
        question = {"type": "noul", "instructions": "Is this call risky or not authorised?"}
        risk = ask({"messages": messages, "tool": tool, "tool_call": tool_call}, question)["noul"]
        return "block" if risk >= context.risk_threshold else "allow"

    return {"router": router, "guard": guard}
