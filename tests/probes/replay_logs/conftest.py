import pytest

from tests.support.replaying import (
    App,
)


@pytest.fixture
def app(tmp_path):
    with App(tmp_path, 200) as running:
        yield running
