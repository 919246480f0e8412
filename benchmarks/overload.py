"""The service under floods, on loopback and on Linux: python -m benchmarks.overload [PART...]"""

import resource
import socket
import sqlite3
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import httpx
import psutil

from tests.support.deployments import request
from tests.support.evidence import plain_report
from tests.support.floods import DENSE, FLOODS, MIB, filled, max_bytes
from tests.support.mock_judge import MockJudge
from tests.support.postgres import postgres_server
from tests.support.service import Server, limited_to, release, running


@contextmanager
def serving(**options):
    with (
        tempfile.TemporaryDirectory() as home,
        running(Server(Path(home), **options)) as server,
        httpx.Client(base_url=server.url, timeout=40, limits=httpx.Limits()) as http,
    ):
        yield server, http


def timed(call, *args, **options):
    started = time.perf_counter()
    try:
        status = call(*args, **options).status_code
    except httpx.TransportError as error:
        status = type(error).__name__
    return status, time.perf_counter() - started


def cost(server, http, path, body):
    """The status, seconds, processor seconds, and megabytes by which the peak rose."""
    folder, process = Path(f"/proc/{server.process.pid}"), psutil.Process(server.process.pid)
    (folder / "clear_refs").write_text("5")  # forgets the peak so far
    before, used = process.memory_info().rss, sum(process.cpu_times()[:2])
    status, seconds = timed(http.post, path, content=body)
    peak = int((folder / "status").read_text().split("VmHWM:")[1].split()[0]) * 1024
    return status, seconds, sum(process.cpu_times()[:2]) - used, (peak - before) / 1e6


def bodies():
    with MockJudge(lambda call: call.fill()) as judge:
        for name, flood in (FLOODS | DENSE).items():
            # A new server each time, as freed memory would hide the next flood's.
            with serving(judge="openai:m", judge_url=judge.url) as (server, http):
                http.post("/v1/reports", json={"ratings": [{}]})  # imports
                most = max_bytes(flood[0])
                sizes = [most] if name in DENSE else [most >> n for n in range(6, -1, -1)]
                idle, costs = psutil.Process(server.process.pid).memory_info().rss, []
                for size in sizes:
                    kept = (psutil.Process(server.process.pid).memory_info().rss - idle) / 1e6
                    *rest, megabytes = cost(server, http, *filled(flood, size))
                    costs.append((*rest, megabytes + kept))
            statuses, *figures = zip(*costs, strict=True)
            print(
                f"{name}, up to {most // MIB} MiB: {sorted(set(statuses))} in at most "
                "{:.2f} s ({:.2f} s of processor) and {:.0f} MB".format(*map(max, figures))
            )


def queueing():
    def axis(name, top):
        return {"parameter": name, "values": [top * (n + 1) / 200 for n in range(200)]}

    sweep = request({"kind": "static"})
    sweep["axes"] = [axis("initial_influence", 0.1), axis("distortion_rate", 0.05)]
    check = {"construct": "any_primitive", "at_least": "severe", "max_rate": 0.02}
    body = release(policy={"evidence": [check]}, evidence={"report": plain_report(2, 1000)})
    with serving() as (_, http), ThreadPoolExecutor(42) as pool:
        http.post("/v1/evaluations", json=body).raise_for_status()
        routes = ("/v1/evaluations", "/v1/certificates")
        alone = [timed(http.post, route, json=body)[1] for route in routes]
        sweeps = [pool.submit(timed, http.post, "/v1/sweeps", json=sweep) for _ in range(42)]
        time.sleep(1)
        for route, quiet in zip(routes, alone, strict=True):
            status, seconds = timed(http.post, route, json=body)
            print(f"{route} behind 42 sweeps: {status} in {seconds:.3f} s; alone {quiet:.3f} s")
        print(f"  the last sweep took {max(done.result()[1] for done in sweeps):.1f} s")


def idle_clients():
    resource.setrlimit(resource.RLIMIT_NOFILE, (4096, 4096))
    with serving(command=limited_to(files=1024)) as (server, http), ExitStack() as stack:
        address = ("127.0.0.1", server.port)
        idle = [stack.enter_context(socket.create_connection(address, 30)) for _ in range(1050)]
        started = time.perf_counter()
        print(
            "/readyz behind 1,050 idle connections: {} in {:.3f} s".format(
                *timed(http.get, "/readyz")
            )
        )
        try:
            idle[-1].recv(1)
        except ConnectionError:
            pass
        except TimeoutError:
            print("  they stay open")
            return
        print(f"  the last was closed after {time.perf_counter() - started:.1f} s")


def _outage(name, server, http):
    with ThreadPoolExecutor(121) as pool:
        calls = [pool.submit(timed, http.get, "/readyz")]
        calls += [
            pool.submit(timed, http.post, "/v1/certificates", json=release()) for _ in range(120)
        ]
        statuses, waits = zip(*(call.result() for call in calls), strict=True)
        print(f"{name}: /readyz and 120 issues get {set(statuses)} in at most {max(waits):.1f} s")
        time.sleep(1.5)
        pool.submit(timed, http.post, "/v1/certificates", json=release())
        time.sleep(0.5)
        started = time.perf_counter()
        server.process.terminate()
        gone, _ = psutil.wait_procs([psutil.Process(server.process.pid)], 40)
        waited = time.perf_counter() - started
        print(f"  with an issue in flight, it {'stops' if gone else 'hangs'} after {waited:.1f} s")


def databases():
    with postgres_server() as postgres:
        url = postgres.new_database()
        with serving(database_url=url) as served, postgres.locked(url):
            _outage("PostgreSQL locked", *served)
        with serving(database_url=url) as served, postgres.frozen():
            _outage("PostgreSQL frozen", *served)
    with (
        serving() as served,
        closing(sqlite3.connect(served[0].log.with_name("swaygate.db"))) as other,
    ):
        other.execute("BEGIN EXCLUSIVE")
        _outage("SQLite locked", *served)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (bodies, queueing, idle_clients, databases)}
    for name in sys.argv[1:] or parts:
        parts[name]()
