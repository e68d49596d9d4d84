import pytest

from harness.cloud_cluster import CloudCluster
from harness.openstack import Cloud
from harness.proxy import Proxy


@pytest.fixture(scope="session")
def cloud():
    with Cloud() as running:
        yield running


@pytest.fixture
def project(cloud):
    made = cloud.new_project()
    yield made
    made.purge()


@pytest.fixture
def proxy(cloud, project):
    """It closes before the project is purged, so that no request is still on its way then."""
    with Proxy(cloud) as running:
        yield running


@pytest.fixture
def cluster(project, proxy, tmp_path):
    """The inventory of control, login and one compute node that boot nothing. It goes through the proxy."""
    return CloudCluster(tmp_path, project, proxy)
