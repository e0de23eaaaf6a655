import os
import shutil

import pytest
from hypothesis import HealthCheck, settings

from sentuit import Labeller
from sentuit.model.bundle import open_bundle
from tests.support.counting import Counting
from tests.support.pipeline import Pipeline
from tests.support.servers import LocalServices, Redis, RedisCluster

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=int(os.environ.get("FUZZ_EXAMPLES", "200")),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

for name in [name for name in os.environ if name.startswith("SENTUIT_")]:
    del os.environ[name]
os.environ["OMP_NUM_THREADS"] = "1"  # tests run side by side


@pytest.fixture(scope="session")
def labeller():
    return Labeller.load(threads=1, device="cpu")


@pytest.fixture(scope="session")
def services(tmp_path_factory):
    local = LocalServices(tmp_path_factory.mktemp("services"))
    try:
        local.run("up")
        yield local
    finally:
        local.run("down")


@pytest.fixture
def pipelines(tmp_path):
    made = []

    def make(bootstrap, redis_url, **overrides):
        made.append(Pipeline(tmp_path, bootstrap, redis_url, **overrides))
        return made[-1]

    yield make
    for each in made:
        each.close()


@pytest.fixture
def pipeline(services, pipelines):
    return pipelines(services.bootstrap, services.redis_url)


@pytest.fixture
def own_redis(tmp_path):
    server = Redis(tmp_path / "redis")
    yield server
    server.kill()


@pytest.fixture(scope="session")
def redis_cluster(tmp_path_factory):
    cluster = RedisCluster(tmp_path_factory.mktemp("cluster"))
    yield cluster
    cluster.kill()


@pytest.fixture
def bundle_copy(tmp_path):
    return shutil.copytree(open_bundle().folder, tmp_path / "bundle")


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
