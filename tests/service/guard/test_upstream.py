"""The guard's connections to its upstream, all on loopback."""

import asyncio
import socket
import ssl
import time
from datetime import UTC, datetime, timedelta

import aiohttp
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from swaygate_service.guard import upstream as module
from swaygate_service.guard.headers import Crossing
from swaygate_service.guard.upstream import Upstream
from tests.support.histories import chat

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}"


async def models(url):
    upstream = Upstream(url, 60, ())
    async with upstream:
        answer = await upstream.call("/models", "a=1", Crossing([("api-key", "k")], []), None)
        return await answer.response.read()


def test_a_guard_that_is_busy_does_not_blame_a_connection_that_was_made(provider, monkeypatch):
    monkeypatch.setattr(module, "TICK_SECONDS", 0.02)
    provider.respond = lambda exchange: exchange.answer({})

    async def while_busy():
        asking = asyncio.create_task(models(provider.url))
        while not (provider.seen or asking.done()):
            await asyncio.sleep(0)
            time.sleep(0.21)  # each turn of the loop outlasts the whole limit
        return await asking

    assert asyncio.run(while_busy()) == b"{}"


def test_an_upstream_that_never_finishes_connecting_is_given_up_on(monkeypatch):
    monkeypatch.setattr(module, "TICK_SECONDS", 0.01)
    with socket.create_server(("127.0.0.1", 0)) as mute, pytest.raises(TimeoutError):
        asyncio.run(models(f"https://127.0.0.1:{mute.getsockname()[1]}/v1"))


def self_signed(path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name, day = x509.Name.from_rfc4514_string("CN=localhost"), timedelta(1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), False)
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    path.write_bytes(private + builder.sign(key, hashes.SHA256()).public_bytes(pem))
    return path


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_proxy_gets_its_own_login_and_tls_is_verified(tmp_path, monkeypatch, scheme):
    context, heads = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), []
    context.load_cert_chain(pem := self_signed(tmp_path / "localhost.pem"))

    async def proxy_and_upstream(reader, writer):
        heads.append(await reader.readuntil(b"\r\n\r\n"))
        if heads[-1].startswith(b"CONNECT"):
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
            await writer.start_tls(context)
            heads.append(await reader.readuntil(b"\r\n\r\n"))
        writer.write(OK)
        writer.close()

    async def run():
        async with await asyncio.start_server(proxy_and_upstream, "127.0.0.1") as server:
            port = server.sockets[0].getsockname()[1]
            monkeypatch.setattr(module, "proxy_for", lambda _: f"http://u:p@127.0.0.1:{port}")
            url = f"{scheme}://localhost:{port}/v1"
            if scheme == "https":
                with pytest.raises(aiohttp.ClientConnectorCertificateError):
                    await models(url)
                trusting = ssl.create_default_context(cafile=pem)
                monkeypatch.setattr(aiohttp.connector, "_SSL_CONTEXT_VERIFIED", trusting)
            assert await models(url) == b"{}"
            return f"{url if scheme == 'http' else '/v1'}/models?a=1"

    assert f"GET {asyncio.run(run())} HTTP/1.1".encode() in heads[-1]
    assert b"Basic dTpw" in heads[0] and b"api-key: k" in heads[-1]
    assert scheme == "http" or not (b"api-key" in heads[0] or b"dTpw" in heads[-1])


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        (b"HTTP/1.1 103 Early Hints\r\n\r\n" + OK, 200),
        (b"HTTP/1.0 200 OK\r\n\r\n{}", 200),
        (b"HTTP/1.1 204 No Content\r\n\r\n", 204),
        (b"no HTTP at all\r\n\r\n", 502),
    ],
)
def test_each_way_to_frame_an_answer(guard, provider, answer, status):
    def respond(exchange):
        exchange.wfile.write(answer)
        exchange.close_connection = True

    provider.respond = respond
    response = guard.ask(chat(1))
    assert response.status_code == status and (response.text == "{}") == (status == 200)
