import shutil
from contextlib import ExitStack

import pytest

from tests.http.service import Service
from tests.queue.conftest import production, real  # noqa: F401
from tests.queue.rig import Rig
from tests.server_fixtures import require
from tests.servers import RedisServer


@pytest.fixture(scope="package")
def shared_rig(tmp_path_factory):
    require(shutil.which("redis-server"), "redis-server")
    folder = tmp_path_factory.mktemp("http")
    with ExitStack() as stack:
        server = stack.enter_context(RedisServer())
        redis = stack.enter_context(server.connect())
        yield stack.enter_context(Rig(redis, f"sqlite:///{folder}/labels.db", folder, server.url))


@pytest.fixture(scope="package")
def alone(shared_rig):
    """Shared by the tests, which must leave it working."""
    return Service(shared_rig, "--timeout=60").ready()


@pytest.fixture(scope="package")
def front(shared_rig):
    shared_rig.start(LEASE="10").ready()
    return Service(shared_rig, "--timeout=60", front=True).ready()


@pytest.fixture(params=["alone", "front"])
def service(request):
    """Each kind, on empty tables."""
    service = request.getfixturevalue(request.param)
    with service.rig.store.transaction() as connection:
        for table in ("labels", "rejects", "sentiq_deletions"):
            connection.exec_driver_sql(f"DELETE FROM {table}")
    return service
