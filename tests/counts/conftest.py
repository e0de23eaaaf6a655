import pytest

from tests.support.counting import Counting
from tests.support.servers import Redis


@pytest.fixture(scope="session")
def single_redis(tmp_path_factory):
    server = Redis(tmp_path_factory.mktemp("redis"))
    yield server
    server.kill()


@pytest.fixture(params=["single_redis", "redis_cluster"])
def server(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def counting(server):
    return Counting(server)
