"""What the gateway adds to a request, and how long small requests wait beside a huge one."""

import json
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from statistics import median

from support.gateway import Conversation, Upstream, gateway_process, job_log, send

REPLY = json.dumps({"type": "message", "stop_reason": "end_turn", "usage": {"input_tokens": 9, "output_tokens": 1}})
PAUSE_SECONDS = 0.01  # a model is never instant, and the last call's measuring is done while it thinks


def milliseconds(connection, body):
    time.sleep(PAUSE_SECONDS)
    start = time.perf_counter()
    connection.request("POST", "/v1/messages", body)
    connection.getresponse().read()
    return 1000 * (time.perf_counter() - start)


def conversation():
    """100 turns, of which every fourth brings a log of 10 KB, and the others a line."""
    talk = Conversation()
    return [json.dumps(talk.add("ok" if turn % 4 else job_log(turn))).encode() for turn in range(100)]


def connect(url):
    return closing(HTTPConnection(url.removeprefix("http://")))


def send_huge(url):
    return send(url, body=Conversation().add(job_log(1, 300_000))).status


def measure(upstream, *flags):
    with gateway_process(upstream, *flags) as gateway, connect(gateway.url) as ours, connect(upstream) as direct:
        time.sleep(1)
        added = [milliseconds(ours, body) - milliseconds(direct, body) for body in conversation()]
        small, beside = json.dumps(Conversation().body).encode(), []
        with ProcessPoolExecutor(1) as client:
            huge = client.submit(send_huge, gateway.url)
            while not huge.done():
                beside.append(milliseconds(ours, small))
    print(
        f"{' '.join(flags) or 'defaults':<22}adds {median(added[1::4]):.1f} ms, or {median(added[::4]):.1f} ms with a"
        f" new log; beside 15 MB, a request takes {median(beside):.1f} ms, and {max(beside):.0f} ms at worst"
    )


if __name__ == "__main__":
    with Upstream(lambda request: request.whole(200, REPLY.encode())) as provider:
        for chosen in ((), ("--measure-efficiency",)):
            with tempfile.TemporaryDirectory() as home:
                os.environ.update(HOME=home, TOKENLESS_DATA_DIR=home, TOKENLESS_SLS_ENABLED="0")
                measure(provider.url, *chosen)
