"""Credentials and the retry policy."""

from __future__ import annotations

import json
import sys

import pytest

from plugins.module_utils._api import credentials, events, gce, info, transport
from plugins.module_utils._api.connect import connect
from plugins.module_utils._core.errors import HostgraceError
from tests.simulator.api.service import Refusal

VARIABLES = {
    "gce": ("GCP_PROJECT", "GCP_ACCESS_TOKEN", "GCP_SERVICE_ACCOUNT_FILE", "GCE_METADATA_HOST"),
    "yandex": ("YC_FOLDER_ID", "YC_TOKEN", "YC_SERVICE_ACCOUNT_KEY_FILE", "YC_METADATA_ADDR"),
}


@pytest.fixture(autouse=True)
def vm(request):
    if "api" in request.fixturenames:
        request.getfixturevalue("api").add_vm("vm")


def names(api, **options):
    return info.run({**api.options, "access_token": None, "query": "[].name", **options}, False)["instances"]


def simulate(api, **options):
    event = {"instance": "vm", "confirm": "vm", "action": "simulate", "force": True}
    return events.run({**api.options, **event, **options}, False)


def is_write(call):
    return "simulate" in call.path


def is_exchange(call):
    return "/token" in call.path


def test_default_addresses(monkeypatch):
    """Only strings are compared: connect() sends nothing."""
    assert (gce.API, credentials.METADATA_HOST) == ("https://compute.googleapis.com", "169.254.169.254")
    options = {"provider": "YC", "access_token": "unused"}
    assert connect(options).host("operation") == "https://operation.api.cloud.yandex.net"
    monkeypatch.setenv("YC_ENDPOINT", "api.yandexcloud.kz:443")
    assert connect(options).host("compute") == "https://compute.api.yandexcloud.kz"


def test_keys_as_file_text_or_mapping(api, tmp_path):
    (path := tmp_path / "key.json").write_text("\ufeff" + json.dumps(api.key(), indent=1).replace("\n", "\r\n"))
    assert names(api, service_account_file=str(path)) == ["vm"]
    assert names(api, service_account_file=json.dumps(api.key())) == ["vm"]
    assert names(api, service_account_file=json.dumps(api.key()).replace("\\n", "\n")) == ["vm"]  # after echo
    assert names(api, service_account_contents=api.key(), auth_kind="ServiceAccount") == ["vm"]


def test_the_environment_fills_in_but_never_overrides(api, monkeypatch, tmp_path):
    project, token, key, _ = VARIABLES[api.provider]
    (netrc := tmp_path / "netrc").write_text("default login me password secret")
    monkeypatch.setenv("NETRC", str(netrc))
    monkeypatch.setenv(project, api.project)
    monkeypatch.setenv(key, json.dumps(api.key()))
    assert names(api, project=None) == ["vm"]
    monkeypatch.delenv(key)
    monkeypatch.setenv(token, f"Bearer {api.token}\r\n")
    assert names(api) == ["vm"]
    monkeypatch.setenv(token, "stale")
    assert names(api, service_account_contents=api.key()) == ["vm"]


def test_a_key_outranks_a_token_only_on_yandex(api, monkeypatch):
    _, token, key, _ = VARIABLES[api.provider]
    monkeypatch.setenv(token, {"gce": api.token, "yandex": "stale"}[api.provider])
    monkeypatch.setenv(key, {"gce": "/missing", "yandex": json.dumps(api.key())}[api.provider])
    assert names(api) == ["vm"]


def test_the_machines_account_goes_to_an_endpoint_only_on_request(api, monkeypatch):
    monkeypatch.setenv(VARIABLES[api.provider][3], api.url.removeprefix("http://"))
    with pytest.raises(HostgraceError, match="not sent to an api_endpoint unasked"):
        names(api)
    assert api.calls == []
    assert names(api, auth_kind="machineaccount") == ["vm"]


def test_one_clouds_token_is_never_sent_to_the_other(gce, yandex, monkeypatch):
    """Both metadata services answer the same request for a token, and one hostgrace_api may cover a mixed fleet."""
    for api, home in ((gce, yandex), (yandex, gce)):
        monkeypatch.setenv(VARIABLES[api.provider][3], home.url.removeprefix("http://"))
        for options in ({"auth_kind": "machineaccount"}, {"access_token": home.token}):
            with pytest.raises(HostgraceError, match="so it is not sent to"):
                names(api, **options)
    assert not any("Authorization" in call.headers for call in gce.calls + yandex.calls)


@pytest.mark.parametrize("api", ["gce"], indirect=True)
def test_googles_default_credentials(api, monkeypatch, tmp_path):
    (path := tmp_path / "key.json").write_text(json.dumps(api.key()))
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(path))
    assert names(api, auth_kind="application") == ["vm"]
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", path.read_text())
    with pytest.raises(HostgraceError, match="GOOGLE_APPLICATION_CREDENTIALS was not found") as raised:
        names(api, auth_kind="application")
    assert "PRIVATE KEY" not in str(raised.value)


def test_bad_credentials_are_named_but_not_shown(api):
    for options, reason in (
        ({"access_token": "SECRET\nX-Other: 1"}, "expected one token"),
        ({"service_account_file": "SECRET"}, "neither JSON nor a file that can be read"),
        ({"service_account_file": "~SECRET/key.json"}, "No such file"),
        ({"service_account_contents": '{"private_key": SECRET'}, "JSON key file"),
        ({"service_account_contents": {"private_key": "SECRET"}}, "is not a .* key"),
        ({"service_account_contents": {**api.key(), "private_key": "SECRET"}}, "damaged"),
        ({"service_account_contents": {**api.key(), "id": "x", "client_email": "x@y"}}, "known"),
        ({"auth_kind": "accesstoken"}, "needs access_token"),
        ({"api_endpoint": api.url.replace("//", "//me:SECRET@")}, "no user"),
    ):
        with pytest.raises(HostgraceError, match=reason) as raised:
            names(api, **options)
        assert "SECRET" not in str(raised.value)


def test_the_exchange_of_a_key_is_retried(api):
    api.fail("lost", 2, is_exchange)
    assert names(api, service_account_contents=api.key()) == ["vm"]


def test_a_refused_key_is_not_taken_for_a_missing_vm(api):
    api.fail("missing", float("inf"), is_exchange)
    (vm,) = api.vms.values()
    where = {"project": None} if api.provider == "yandex" else {}
    with pytest.raises(HostgraceError, match="got no token"):
        names(api, service_account_contents=api.key(), instance=vm["id"], **where)


@pytest.mark.parametrize(
    ("api", "module", "package"),
    [
        ("gce", "google.oauth2.service_account", "google-auth"),
        ("yandex", "jwt", "PyJWT"),
        ("yandex", "jmespath", "jmespath"),
    ],
    indirect=["api"],
)
def test_a_missing_library_is_an_error_that_names_its_package(api, module, package, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(HostgraceError, match=f"lacks the Python package {package}"):
        names(api, service_account_contents=api.key())


def test_a_token_that_expires_during_the_wait_is_renewed(api):
    api.fail("expired", when=lambda call: "/operations/" in call.path)
    simulate(api, access_token=None, service_account_contents=api.key())
    assert (api.events, len(api.tokens)) == (["vm"], 3)


def test_a_lost_answer_does_not_repeat_the_change(api):
    api.fail("lost", 2, is_write)
    simulate(api)
    assert [call.status for call in api.calls if is_write(call)] == [200, 200, 200]
    assert (api.events, len(api.operations)) == (["vm"], 1)


@pytest.mark.parametrize("fault", ["throttled", "busy"])
def test_busy_answers_outlast_the_limit_on_faults(api, fault):
    api.fail(fault, transport.FAULT_TRIES + 1, is_write)
    assert simulate(api)["changed"]


@pytest.mark.parametrize(
    ("fault", "tries", "reason"),
    [
        ("forbidden", 1, "403"),
        ("expired", 1, "expired or invalid"),
        ("unavailable", transport.FAULT_TRIES, "503"),
        ("garbage", transport.FAULT_TRIES, "not answered with a JSON object"),
        ("lost", transport.FAULT_TRIES, "got no answer"),
    ],
)
def test_lasting_faults_end_the_task(api, fault, tries, reason):
    api.fail(fault, float("inf"))
    with pytest.raises(HostgraceError, match=reason):
        simulate(api)
    assert len(api.calls) == tries


def test_a_retry_after_beyond_the_timeout_ends_the_task_at_once(api):
    api.headers["Retry-After"] = "301"
    api.fail("throttled")
    with pytest.raises(HostgraceError, match="gave up within the timeout of 5m"):
        names(api, access_token=api.token)
    assert len(api.calls) == 1


def test_an_error_that_quotes_the_token_is_masked(api):
    api.fail(Refusal(403, {"message": f"{api.token} may not do this"}))
    with pytest.raises(HostgraceError, match=r"403: \*+ may not do this"):
        names(api, access_token=api.token)


def test_the_timeout_ends_a_wait_and_names_the_operation(api, monkeypatch):
    monkeypatch.setattr(transport.Deadline, "left", lambda self: 0 if api.operations else 120)
    with pytest.raises(HostgraceError, match="may yet succeed; gave up within the timeout of 2m") as raised:
        simulate(api, timeout=120)
    assert next(iter(api.operations)) in str(raised.value)
