import pytest

from harness.accounts import Host


@pytest.fixture
def host():
    with Host() as sandbox:
        yield sandbox
