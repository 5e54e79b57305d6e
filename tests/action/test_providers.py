"""A provider's faults and a chat model's settings, as a workflow meets them."""

import json

from support.fake_provider import KEY, Response


def test_a_wrong_address_is_named_in_the_summary_and_a_new_run_has_every_heldout_case(world):
    world.run()
    working, world.provider.script = world.provider.script, lambda _: Response(404)
    ended = world.run(split="heldout")
    assert (ended.code, len(ended.requests)) == (3, 1) and not world.leaks(ended)
    assert "no such path or model" in ended.summary and "not a re-run" in ended.summary

    world.provider.script = working
    again = world.run(split="heldout")
    assert again.evidence["summary"]["successful_assessments"] == len(again.requests) == 12


def test_a_chat_models_key_ids_and_extra_fields_are_not_published(world):
    body = {
        "id": "chatcmpl-CANARY",
        "model": "m chatcmpl-CANARY",
        "choices": [{"message": {"content": '{"probability": 0.9}'}}],
    }
    world.provider.script = lambda _: Response(200, body)
    inputs = {"provider": "openai-chat", "model": "m", "probability_from": "stated"}
    step = world.step(**inputs, api_key=None, extra_body=json.dumps({"user": "CANARY"}))
    step.environment["OPENAI_API_KEY"] = KEY
    step.run()

    assert step.evidence["summary"]["successful_assessments"] == 12
    sent = step.requests[0]
    assert (sent.headers["authorization"], sent.json["user"]) == (f"Bearer {KEY}", "CANARY")
    assert "probabilities are stated" in step.summary
    assert "CANARY" not in "".join(world.published(step).values())
