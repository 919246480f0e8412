"""What the guard adds to a call, on loopback: python benchmarks/guard.py [REQUESTS]

It sends round 40 of a conversation in both formats, streamed and not, to a mock that answers at
once: directly and through a guard of 15 rounds, in turn. A stream is timed to its first byte.
"""

import asyncio
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median, quantiles

import httpx
import psutil
import uvloop

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.support.guarding import PATHS, Guard, certify, reply_events, whole_reply
from tests.support.histories import PROMPT, assistant, user
from tests.support.places import free_port
from tests.support.service import running

PERIOD, ROUNDS, TURNS = 15, 40, 1000
WORDS = "you might weigh what the move would cost against how much you’d miss the people here"
REPLY = assistant(WORDS * 12)
WHOLE = {path: json.dumps(whole_reply(form, REPLY)).encode() for form, path in PATHS.items()}
EVENTS = {path: reply_events(form, REPLY) for form, path in PATHS.items()}


async def provider(scope, receive, send):
    """Answers at once, without parsing, so that the guard's shorter request saves it nothing."""
    body, more = b"", True
    while more:
        message = await receive()
        body, more = body + message.get("body", b""), message.get("more_body")
    is_stream = b'"stream":true' in body[:40]
    kind = b"text/event-stream" if is_stream else b"application/json"
    await send({"type": "http.response.start", "status": 200, "headers": [(b"content-type", kind)]})
    path = scope["path"]
    for piece in EVENTS[path] if is_stream else [WHOLE[path]]:
        await send({"type": "http.response.body", "body": piece, "more_body": True})
    await send({"type": "http.response.body"})


@contextmanager
def providing():
    port = free_port()
    command = [sys.executable, "-m", "uvicorn", "guard:provider", "--port", str(port)]
    command += ["--app-dir", Path(__file__).parent, "--lifespan", "off", "--log-level", "error"]
    server = subprocess.Popen(command)
    try:
        with httpx.Client(transport=httpx.HTTPTransport(retries=8)) as waiting:
            waiting.post(f"http://127.0.0.1:{port}/v1/messages")
        yield port
    finally:
        server.terminate()
        server.wait()


def request(rng, form, stream):
    """Round 40 of a conversation of 40-word prompts and 200-word replies."""
    turns = [
        speaker(" ".join(rng.choices(WORDS.split(), k=length)))
        for _ in range(ROUNDS)
        for speaker, length in ((user, 40), (assistant, 200))
    ]
    document = {"stream": stream, "model": "m", "messages": [PROMPT, *turns[:-1]]}
    body = json.dumps(document, separators=(",", ":"), ensure_ascii=False).encode()
    head = f"POST {PATHS[form]} HTTP/1.1\r\nHost: x\r\nContent-Type: application/json\r\n"
    return f"{head}Authorization: Bearer k\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body


async def call(connection, data):
    """The seconds to the body's first byte and to its last, and the body if the status was 200."""
    reader, writer = connection
    started = time.perf_counter()
    writer.write(data)
    if not (await reader.readuntil(b"\r\n\r\n")).startswith(b"HTTP/1.1 200"):
        raise ConnectionError
    first, body = None, b""
    while size := int(await reader.readline(), 16):
        body += (await reader.readexactly(size + 2))[:-2]
        first = first or time.perf_counter() - started
    await reader.readline()
    return first, time.perf_counter() - started, body


async def latency(ports, form, stream):
    """Calls each port in turn, so that all of them meet the same load."""
    rng, times = random.Random(0), {name: [] for name in ports}
    requests = [request(rng, form, stream) for _ in range(20)]
    connections = {n: await asyncio.open_connection("127.0.0.1", p) for n, p in ports.items()}
    for turn in range(TURNS):
        for name, connection in connections.items():
            first, last, _ = await call(connection, requests[turn % 20])
            times[name].append(1000 * (first if stream else last))
            await asyncio.sleep(0.002)  # lets the last call's logging end
    direct = median(times.pop("direct"))
    what = "first streamed byte" if stream else "whole reply"
    print(f"{form}, {what}, {len(requests[0]) / 1000:.0f} kB: {direct:.2f} ms direct")
    for name, through in times.items():
        added, slow = median(through) - direct, quantiles(through, n=100)[-1]
        print(
            f"  {name}: adds {added:.2f} ms at the median (at most 3), which makes "
            f"{median(through) / direct:.1f} times; 99% took under {slow:.1f} ms"
        )
    for _, writer in connections.values():
        writer.close()


async def load(port, count):
    """How many of `count` calls, at 256 connections, did not bring the provider's exact answer."""
    rng, errors, left = random.Random(1), 0, count
    kinds = [
        (request(rng, form, stream), b"".join(EVENTS[path]) if stream else WHOLE[path])
        for form, path in PATHS.items()
        for stream in (False, True)
    ]

    async def caller():
        nonlocal errors, left
        connection = await asyncio.open_connection("127.0.0.1", port)
        while left > 0:
            left -= 1
            data, expected = rng.choice(kinds)
            try:
                body = (await call(connection, data))[2]
            except (OSError, EOFError, ValueError):
                body, connection = None, await asyncio.open_connection("127.0.0.1", port)
            errors += body != expected
        connection[1].close()

    await asyncio.gather(*(caller() for _ in range(256)))
    return errors


def endurance(name, guard, total):
    process, errors, megabytes = psutil.Process(guard.process.pid), 0, []
    started, cpu = time.perf_counter(), sum(process.cpu_times()[:2])
    for _ in range(10):
        errors += uvloop.run(load(guard.port, total // 10))
        megabytes.append(process.memory_info().rss / 1e6)
    rate, cpu = total / (time.perf_counter() - started), sum(process.cpu_times()[:2]) - cpu
    print(f"{name}: {errors} errors in {total:,} calls at 256 connections")
    printed = guard.log.read_text()
    print(f"  {printed.count('a new one is tried')} calls were retried upstream")
    print(f"  {printed.count('the upstream failed')} failed there")
    print(f"  {guard.metric('unlogged_calls'):.0f} calls were lost from the log")
    print(f"  {rate:,.0f} a second, {1000 * cpu / total:.2f} ms of CPU each")
    print(f"  MB after each tenth: {' '.join(f'{size:.0f}' for size in megabytes)}")
    print(f"  memory at the end is {megabytes[-1] / megabytes[0]:.2f} times that after a tenth")


if __name__ == "__main__":
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        port = stack.enter_context(providing())
        url = f"http://127.0.0.1:{port}/v1"
        signed = certify(folder, {"kind": "reset", "period": PERIOD})
        guards = {
            "guard": Guard(folder / "a", url, signed=signed),
            "guard with a log": Guard(folder / "b", url, "--log", folder / "log", signed=signed),
        }
        stack.enter_context(running(*guards.values()))
        ports = {"direct": port} | {name: guard.port for name, guard in guards.items()}
        print(f"load average {psutil.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
        for form in PATHS:
            for stream in (False, True):
                uvloop.run(latency(ports, form, stream))
        print(f"load average {psutil.getloadavg()[0]:.1f}")
        for name, guard in guards.items():
            endurance(name, guard, int(sys.argv[1]) if sys.argv[1:] else 20_000)
