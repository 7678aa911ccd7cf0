"""The simulated APIs refuse what the makers' definitions refuse, so that passing against them means something."""

from __future__ import annotations

import pytest
import requests

from tests.simulator.api.gce import GceApi
from tests.simulator.api.yandex import YandexApi


def send(api, method, path, body=None):
    return requests.request(method, api.url + path, json=body, headers={"Authorization": f"Bearer {api.token}"})


@pytest.mark.parametrize(
    "body",
    [
        {"updateMask": "maintenanceGracePeriod", "maintenanceGracePeriod": "1m"},
        {"updateMask": "maintenanceGracePeriod", "maintenanceGracePeriod": 60},
        {"updateMask": "maintenanceGracePeriod", "maintenanceGracePeriod": "0s"},
        {"updateMask": "maintenanceGracePeriod", "maintenanceGracePeriod": "61s"},
        {"updateMask": "maintenancePolicy", "maintenancePolicy": "restart"},
        {"updateMask": "maintenance_policy", "maintenancePolicy": "RESTART"},
        {"updateMask": "maintenancePolicy", "policy": "RESTART"},
    ],
)
def test_yandex_refuses(yandex, body):
    assert send(yandex, "PATCH", f"/compute/v1/instances/{yandex.add_vm('web1')['id']}", body).status_code == 400


def test_yandex_resets_everything_else_without_a_mask(yandex):
    vm = yandex.add_vm("web1", labels={"role": "web"})
    send(yandex, "PATCH", f"/compute/v1/instances/{vm['id']}", {"maintenancePolicy": "RESTART"}).raise_for_status()
    yandex.settle()
    assert vm["maintenancePolicy"] == "RESTART"
    assert not vm.keys() & {"metadata", "labels", "name"}


@pytest.mark.parametrize(
    ("query", "fields"),
    [
        ("", {"onHostMaintenance": "RESTART"}),
        ("", {"automaticRestart": "true"}),
        ("", {"gracePeriod": 60}),
        ("", {"hostErrorTimeoutSeconds": 100}),
        ("", {"provisioningModel": "SPOT"}),
        ("?requestId=1", {}),
        ("?updateMask=scheduling", {}),
    ],
)
def test_gce_refuses(gce, query, fields):
    body = {**gce.add_vm("web1")["scheduling"], **fields}
    path = f"/compute/v1/projects/{gce.project}/zones/{gce.zone}/instances/web1/setScheduling{query}"
    assert send(gce, "POST", path, body).status_code == 400


@pytest.mark.parametrize(
    ("simulator", "path"),
    [
        (GceApi, f"/compute/v1/projects/{GceApi.project}/aggregated/instances"),
        (YandexApi, f"/compute/v1/instances?folderId={YandexApi.project}"),
    ],
)
def test_a_fixture_that_breaks_the_definition_fails_its_test(simulator, path):
    with pytest.raises(AssertionError, match="ASLEEP"), simulator() as api:
        api.add_vm("web1")["status"] = "ASLEEP"
        send(api, "GET", path)
