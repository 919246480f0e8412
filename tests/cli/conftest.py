import json

import pytest

from tests.support.service import Server, running


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        path = tmp_path / name
        if not isinstance(content, str | bytes):
            content = json.dumps(content)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with running(Server(tmp_path_factory.mktemp("server"), api_keys="gate-secret")) as server:
        yield server
