"""The tests that use `cloud` run once for each cloud's stand-in, with servers that boot."""

import importlib

import pytest

from harness.machines import Machines

CLOUDS = ["aws", "gcp", "azure"]


@pytest.fixture(scope="module", params=CLOUDS)
def cloud(request, tmp_path_factory):
    stand_in = importlib.import_module(f"harness.{request.param}_cloud").Cloud
    with Machines(tmp_path_factory.mktemp("machines")) as machines, stand_in(machines) as running:
        yield running


@pytest.fixture
def within_the_rules(cloud):
    """No request breaks the API's description or control's policy, and a test's mischief ends with it."""
    yield
    cloud.intercept = None
    cloud.no_room.clear()
    violations = list(cloud.violations)
    cloud.violations.clear()
    assert violations == []
