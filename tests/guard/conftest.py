import pytest

from tests.support.guarding import certify


@pytest.fixture
def every_3(tmp_path):
    return certify(tmp_path).verified()
