import shutil

import pytest

from tests.deploy.stack import Stack
from tests.server_fixtures import require

PLEASED = "A wonderful film with a great cast. I loved it, and would gladly see it again."
LET_DOWN = "Terrible. It broke on the first day, and nobody answered. A waste of money."


@pytest.fixture(scope="package")
def stack(postgres_server, tmp_path_factory):
    """Running, with some of every kind of traffic behind it."""
    for name in ("redis-server", "prometheus"):
        require(shutil.which(name), name)
    with Stack(postgres_server.create_database(), tmp_path_factory.mktemp("stack")) as stack:
        stack.open()
        reviews = [{"text": PLEASED, "rating": 5}, {"text": LET_DOWN, "rating": 1}, {"text": LET_DOWN, "rating": 4}]
        stack.ask_fronts()
        for bulk in (False, True):
            stack.score([*reviews * 10, {"text": " "}, {"text": 7}], bulk)
        yield stack
