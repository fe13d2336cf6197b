"""A request that has failed no longer counts against the limit on requests in hand, so its texts must be freed."""

import asyncio
import gc
import math
from types import SimpleNamespace

import pytest
from aiohttp.test_utils import make_mocked_request
from prometheus_client import CollectorRegistry

from sentiq_worker.health import Health
from sentiq_worker.http.api import Api
from sentiq_worker.http.calls import Batcher, Call, fail


@pytest.fixture
def no_cycle_collection():
    """A busy service runs a full collection only rarely."""
    gc.disable()
    yield
    gc.enable()


def test_calls_that_fail_behind_a_stuck_batch_are_freed(no_cycle_collection):
    async def count_calls_left():
        stuck = Batcher(None, math.inf)  # it never runs
        settings = SimpleNamespace(timeout=10, host="localhost", token=None, queue="sentiq")
        api = Api(settings, SimpleNamespace(submit=stuck.add), Health(), CollectorRegistry())
        for _ in range(20):
            answer = asyncio.create_task(api.handle(make_mocked_request("DELETE", "/v1/reviews?dataset=late&id=1")))
            await asyncio.sleep(0)
            fail(api.arrivals, 503, "Too late.")
            assert (await answer).status == 503
        return sum(type(each) is Call and each.dataset == "late" for each in gc.get_objects())

    assert asyncio.run(count_calls_left()) == 1  # the last one, until another arrives
