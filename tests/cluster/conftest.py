from contextlib import ExitStack

import pytest

from harness.cluster import Cluster


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Control, login and two compute nodes, configured. Each test leaves it healthy."""
    with Cluster(tmp_path_factory.mktemp("environments")) as cluster:
        yield cluster.up()


@pytest.fixture(scope="module")
def single(tmp_path_factory):
    """One configured node that is control, login and compute."""
    with Cluster(tmp_path_factory.mktemp("environments"), compute=()) as cluster:
        yield cluster.up()


@pytest.fixture(autouse=True)
def no_job_left(request):
    """A test that fails must not hold up the next with its jobs."""
    shared = [request.getfixturevalue(name) for name in ("cluster", "single") if name in request.fixturenames]
    yield
    for cluster in shared:
        cluster.ssh(cluster.login, "sudo scancel --user=alice")


@pytest.fixture
def new_cluster(tmp_path):
    """Makes inventories, and removes whatever was provisioned from them."""
    with ExitStack() as stack:
        yield lambda parent=tmp_path, **settings: stack.enter_context(Cluster(parent, **settings))
