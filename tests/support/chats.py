"""Made-up log records in the shape of OpenAI's chat API."""


def said(role, content):
    return {"role": role, "content": content}


def calling(call_id, arguments="{}", name="shell"):
    call = {"id": call_id, "function": {"name": name, "arguments": arguments}}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def chat(messages, reply, created=1_800_000_000):
    if isinstance(messages, str):
        messages = [said("user", messages)]
    response = {"created": created, "choices": [{"message": reply}]}
    return {"request": {"messages": messages}, "response": response}


def texts(case):
    return [message["content"] for message in case.evidence["messages"]]
