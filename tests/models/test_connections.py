import asyncio
import os
import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from swaygate._models.calls import NoConnection
from swaygate._models.connections import Connections
from swaygate._models.endpoint import Endpoint
from swaygate_solver.errors import InvalidInput
from tests.support.mock_judge import Handler, MockJudge, Status


class Proxy(Handler):
    def do_POST(self):
        self.path = self.path[self.path.index("/v1") :]
        super().do_POST()


@pytest.fixture(autouse=True)
def no_proxy_of_the_developers(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


def post(url, times=1):
    async def main():
        connections = Connections(Endpoint.parse("openai:m", url))
        try:
            return [await connections.post(b'{"messages": []}') for _ in range(times)]
        finally:
            await connections.close()

    return asyncio.run(main())


@pytest.mark.parametrize(
    ("local", "exempt", "proxied"), [(True, "", 0), (False, "", 1), (False, "127.0.0.1", 0)]
)
def test_a_proxy_is_used_for_all_but_local_and_exempt_judges(monkeypatch, local, exempt, proxied):
    monkeypatch.setattr(Endpoint, "is_loopback", local)
    with MockJudge() as judge, MockJudge(handler=Proxy) as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url.removesuffix("/v1"))
        monkeypatch.setenv("NO_PROXY", exempt)
        post(judge.url)
    assert (len(proxy.calls), len(judge.calls)) == (proxied, 1 - proxied)


def test_a_login_in_the_url_is_sent_as_basic_authentication():
    with MockJudge() as judge:
        post(judge.url.replace("//", "//me:pass@"))
    assert judge.calls[0].headers["authorization"] == "Basic bWU6cGFzcw=="


def test_a_proxy_that_is_not_http_is_named_and_never_bypassed(monkeypatch):
    monkeypatch.setattr(Endpoint, "is_loopback", False)
    with MockJudge() as judge:
        monkeypatch.setenv("ALL_PROXY", judge.url.replace("http://", "socks5://me:secret@"))
        with pytest.raises(InvalidInput, match="ALL_PROXY: must name an HTTP proxy") as caught:
            post(judge.url)
    assert not judge.calls and "secret" not in str(caught.value)


def test_a_redirect_is_not_followed():
    with MockJudge() as other, MockJudge() as judge:
        judge.script = lambda _: Status(307, headers={"location": f"{other.url}/chat/completions"})
        [response] = post(judge.url)
    assert response.status == 307 and not other.calls


def test_no_cookie_is_sent_back():
    with MockJudge(lambda _: Status(200, headers={"set-cookie": "seen=1"})) as judge:
        post(judge.url.replace("127.0.0.1", "localhost"), times=2)
    assert [call.headers.get("cookie") for call in judge.calls] == [None, None]


def self_signed():
    """A certificate for 127.0.0.1, and its key, as PEM."""
    key, now = Ed25519PrivateKey.generate(), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=judge")
    host = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
    draft = x509.CertificateBuilder(
        name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1)
    )
    certificate = draft.add_extension(host, critical=False).sign(key, None)
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    return certificate.public_bytes(Encoding.PEM) + private


def test_text_goes_over_tls_only_to_a_server_that_is_trusted(saved, monkeypatch):
    pem, tls = saved("judge.pem", self_signed()), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem)
    judge = MockJudge()
    judge.socket = tls.wrap_socket(judge.socket, server_side=True)
    with judge:
        url = judge.url.replace("http:", "https:")
        with pytest.raises(NoConnection):
            post(url)
        assert not judge.calls
        monkeypatch.setenv("SSL_CERT_FILE", str(pem))
        assert post(url)[0].status == 200
