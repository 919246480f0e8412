import pytest

from swaygate_service.settings import Settings
from swaygate_service.web.routing import api_router
from swaygate_solver.errors import InvalidInput
from tests.support.deployments import request
from tests.support.service import assert_problem, bearer, issue, release, service

CLOSED_TO_READERS = {"issue_certificate", "revoke_certificate", "send_observation", "rate"}


def test_every_route_but_the_keys_wants_a_key():
    with service(api_keys=("right",)) as client:
        paths = client.get("/openapi.json").json()["paths"]
        guarded = [path for path in paths if path.startswith("/v1") and path != "/v1/keys"]
        assert len(guarded) >= 11
        for path in guarded:
            for method in paths[path]:
                for headers in ({}, bearer("wrong"), {"Authorization": b"Bearer \xe9"}):
                    response = client.request(method, path, content="{", headers=headers)
                    assert_problem(response, 401)
                    assert response.headers["www-authenticate"] == "Bearer"
        assert client.post("/v1/evaluations", json=request(), headers=bearer("right")).is_success
        for path in ("/v1/keys", "/healthz", "/readyz", "/metrics", "/"):
            assert client.get(path).is_success


def test_a_read_key_reaches_only_the_routes_that_change_nothing():
    with service(api_keys=("demoted",)) as client:
        certificate = issue(client, headers=bearer("demoted"))
    with service(read_keys=("demoted",), allow_open=True) as client:
        assert_problem(client.post("/v1/certificates", json=release()), 401)
        client.headers.update(bearer("demoted"))
        closed = set()
        for path, methods in client.get("/openapi.json").json()["paths"].items():
            for method, operation in methods.items():
                response = client.request(method, path.format(id=certificate["id"]))
                if response.status_code == 403:
                    assert_problem(response, 403, "read-only")
                    closed.add(operation["operationId"])
                else:
                    assert response.status_code == (200 if method == "get" else 422), path
        assert closed == CLOSED_TO_READERS
        assert client.get("/v1/certificates").json()["items"] == [certificate]
        asked = {"envelope": certificate["envelope"]}
        assert client.post("/v1/verifications", json=asked).json()["valid"]

        later = api_router("Later")
        later.get("/v1/later")(lambda: "open")
        client.app.include_router(later)
        assert_problem(client.get("/v1/later"), 403, "read-only")


@pytest.mark.parametrize("other", ["API_KEYS", "ADMIN_KEYS"])
def test_a_read_key_may_be_in_no_other_list(monkeypatch, other):
    monkeypatch.setenv("SWAYGATE_READ_KEYS", "one, shared-secret")
    assert Settings.from_environment().read_keys == ("one", "shared-secret")
    monkeypatch.setenv(f"SWAYGATE_{other}", "shared-secret")
    with pytest.raises(InvalidInput, match="SWAYGATE_READ_KEYS") as error:
        Settings.from_environment()
    assert "shared-secret" not in str(error.value)


@pytest.mark.parametrize(
    ("origin", "status"),
    [("http://localhost:8000", 200), ("https://site.example", 403), ("null", 403)],
)
def test_an_open_server_refuses_other_sites_pages(client, origin, status):
    response = client.post("/v1/evaluations", json=request(), headers={"Origin": origin})
    assert response.status_code == status


def test_request_ids_are_kept_only_if_plain(client):
    def echoed(offered):
        return client.get("/healthz", headers={"X-Request-ID": offered}).headers["x-request-id"]

    assert echoed("job-17") == "job-17"
    assert echoed('a"b').isalnum()
