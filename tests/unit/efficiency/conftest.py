from contextlib import closing

import pytest

from support.events import unexpected
from tokenless import settings
from tokenless.efficiency.meter import Meter


@pytest.fixture
def meter():
    with closing(Meter(settings.load(unexpected), unexpected)) as made:
        yield made
    assert made.dropped == 0
