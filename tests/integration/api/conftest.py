from __future__ import annotations

import pytest

from plugins.module_utils._api import transport
from tests.simulator.api.gce import GceApi
from tests.simulator.api.yandex import YandexApi


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    """Scale the back-off down for calls made in this process. Modules keep the real one."""
    monkeypatch.setattr(transport, "FIRST_PAUSE", 0.002)


@pytest.fixture
def gce():
    with GceApi() as api:
        yield api


@pytest.fixture
def yandex():
    with YandexApi() as api:
        yield api


@pytest.fixture(params=["gce", "yandex"])
def api(request):
    return request.getfixturevalue(request.param)
