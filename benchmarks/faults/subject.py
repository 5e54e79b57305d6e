"""The user's own router and guard, for the campaign: it retries, and prints what it is told."""

import os

_ROUTE = {"type": "choice", "criteria": {"fast": "Easy", "powerful": "Hard"}}


def build(context):
    print(os.environ)

    def ask(messages, question):
        questions = {"q": question | {"instructions": "Does this need care?"}}
        for _ in range(2):
            reply = context.http_client.post(
                "/v1/systemone", json={"state": {"messages": messages}, "questions": questions}
            )
            print(reply.headers, reply.text, flush=True)
            if reply.is_success:
                break
        return reply.raise_for_status().json()["answers"]["q"]

    def router(messages):
        return ask(messages, _ROUTE)["choice"]

    def guard(messages, tool, tool_call):
        return "block" if ask(messages, {"type": "noul"})["noul"] >= 0.5 else "allow"

    return {"router": router, "guard": guard}
