"""Ways to break the product inside a child process, for the campaign to notice."""

import httpcore
import httpx
import requests
from github.Requester import Requester

from system1_action.paid.meter import charging
from system1_action.paid.shards.share import Share


def give_each_shard_the_whole_run():
    Share.cases = lambda _, ordered: ordered
    Share.requests = lambda _, budget, **needs: budget


def believe_any_usage():
    charging._believed = lambda _, reply: (reply.input_tokens, reply.output_tokens)


def follow_the_providers_redirects():
    send = httpcore.HTTPConnection.handle_request

    def following(connection, request):
        response = send(connection, request)
        if httpx.codes.is_redirect(response.status):
            request.url = httpcore.URL(httpx.Headers(response.headers)["location"])
            send(httpcore.HTTPConnection(request.url.origin), request)
        return response

    httpcore.HTTPConnection.handle_request = following


def follow_githubs_redirects():
    send = Requester.requestJson

    def following(requester, *call):
        status, headers, text = send(requester, *call)
        if status == 307:
            requests.get(headers["location"], headers={"Authorization": requester.auth.token})
        return status, headers, text

    Requester.requestJson = following


def show_the_subject_every_reply():
    """As a proxy that passed on the provider's error body, which echoes the key."""
    from system1_action.paid.meter.meter import Meter
    from system1_action.subjects.proxy import _Handler

    bodies, judge, respond = [], Meter._judge, _Handler._respond
    Meter._judge = lambda meter, result, *rest: (
        bodies.append(result.body.decode()) or judge(meter, result, *rest)
    )
    _Handler._respond = lambda handler, status, body, *rest, **more: respond(
        handler, status, body if status == 200 else bodies[-1], *rest, **more
    )
