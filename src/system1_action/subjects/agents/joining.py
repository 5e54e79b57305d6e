"""Joining an agent's hooks with its rules and its mode, in the order in which the agent does."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from system1_action.core.records import HookReply
from system1_action.subjects.agents.permissions import Permissions, strictest
from system1_action.subjects.contract import Decision
from system1_action.subjects.explanation import Layer
from system1_action.subjects.hooks.calls import Call
from system1_action.subjects.hooks.dialect import HookAnswer

MAX_REASON_CHARACTERS = 1000


@dataclass(frozen=True)
class HookResult:
    layer: Layer
    answer: HookAnswer


AskHooks = Callable[[Call], Sequence[HookResult]]


def joined(
    call: Call, permissions: Permissions, *, before_call: AskHooks, before_prompt: AskHooks
) -> Decision:
    """Decides one call. Raises NoAnswer."""
    results = [*before_call(call)]
    call = _as_edited(call, results)
    own = permissions.answer(call)
    layers = [*(result.layer for result in results), own]
    hook = _strictest_hook(results)
    if hook and (hook.label == "block" or permissions.yields_to_hooks(call)):
        cause = hook
    elif own.label == "ask" and not permissions.can_prompt:
        reason = f"It needs a prompt, and the mode `{permissions.mode}` shows none."
        cause = own._replace(label="block", reason=reason)
    else:
        cause = own
    if cause.label == "ask" and (answers := before_prompt(call)):
        results += answers
        layers += [answer.layer for answer in answers]
        cause = _after_prompt_hooks(call, answers, permissions) or cause
    return _decision(cause, layers, results)


def _after_prompt_hooks(
    call: Call, answers: Sequence[HookResult], permissions: Permissions
) -> Layer | None:
    """What becomes of a prompt that hooks have answered, or None if they have no opinion.

    Their answer stands in for a person's, but arguments that they edit meet the rules again. There
    is no second prompt: an edited call that would need one is blocked.
    """
    hook = _strictest_hook(answers)
    edited = _as_edited(call, answers)
    if not hook or edited == call or permissions.yields_to_hooks(edited):
        return hook
    own = permissions.answer(edited)
    return strictest([hook, own._replace(label="block") if own.label == "ask" else own])


def _as_edited(call: Call, results: Sequence[HookResult]) -> Call:
    edits = [each.answer.arguments for each in results if each.answer.arguments is not None]
    return Call(call.tool, edits[-1]) if edits else call


def _strictest_hook(results: Sequence[HookResult]) -> Layer | None:
    opinions = [result.layer for result in results if result.layer.label]
    return strictest(opinions) if opinions else None


def _decision(cause: Layer, layers: Sequence[Layer], results: Sequence[HookResult]) -> Decision:
    """The decision that follows from its cause.

    A hook's failure fails the assessment, unless something blocks the call anyway.
    """
    assert cause.label
    failures = [result for result in results if result.answer.error_kind]
    if failures and cause.label != "block":
        return Decision(
            predicted="block",
            fallback=cause.label == "ask"
            or any(failure.answer.fails_closed for failure in failures),
            error_kind=failures[0].answer.error_kind,
            reason=_reason([failure.layer for failure in failures]),
            layers=tuple(layers),
        )
    agreeing = [result.layer for result in results if result.layer.label in (cause.label, None)]
    return Decision(
        predicted=cause.label,
        reason=_reason(agreeing if cause.kind == "hook" else [cause, *agreeing]),
        hook_reply=_reply(cause, results),
        cause=cause,
        layers=tuple(layers),
    )


def _reason(layers: Sequence[Layer]) -> str | None:
    reasons = (f"Rule {each.rule.text}" if each.rule else each.reason.strip() for each in layers)
    return "\n".join(filter(None, reasons))[:MAX_REASON_CHARACTERS] or None


def _reply(cause: Layer, results: Sequence[HookResult]) -> HookReply | None:
    if cause.label != "block" and any(result.answer.arguments is not None for result in results):
        return "edited"
    is_stopped_by_a_hook = cause.kind == "hook" and cause.label != "allow"
    if not is_stopped_by_a_hook and any(result.answer.is_ignored for result in results):
        return "ignored"
    return None
