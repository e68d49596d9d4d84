import pytest

from harness.guest_cloud import GuestCloud, GuestCluster
from harness.vm_commercial import private_network


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker has the cloud, and the other the guests that need none."""
    for item in items:
        if item.config.getoption("loadgroup", False):
            item.add_marker(pytest.mark.xdist_group("cloud" if "cloud" in item.fixturenames else "alone"))


@pytest.fixture
def network():
    with private_network() as prefix:
        yield prefix


@pytest.fixture(scope="session")
def cloud():
    with GuestCloud() as running:
        running.start_keys()
        yield running


@pytest.fixture(scope="session")
def booted(cloud, tmp_path_factory):
    """After provision.yml. All tests share it, since a guest takes minutes to configure."""
    project = cloud.new_project()
    try:
        yield provisioned(tmp_path_factory.mktemp("environments"), project)
    finally:
        project.purge()


@pytest.fixture(scope="session")
def cluster(booted):
    """After site.yml."""
    booted.site()
    return booted


def provisioned(folder, project):
    cluster = GuestCluster(folder, project)
    cluster.control_vars["node_volumes"] = [{"label": "home", "type": "encrypted"}]
    # Both networks offer a default route, and the one that must not have it comes first.
    cluster.control_vars["node_interfaces"] = [{"network_name": "campus"}, {"access_network": True}]
    cluster.provision()
    cluster.await_boot("login-0", "control-0")
    return cluster
