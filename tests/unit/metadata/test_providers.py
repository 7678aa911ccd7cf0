"""Choosing a cloud, reading its answers and pacing the reads, with no network."""

from __future__ import annotations

import json
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from email.utils import format_datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plugins.module_utils._core.errors import ConfigError
from plugins.module_utils._core.notices import KINDS
from plugins.module_utils._metadata import aws, azure, gce
from plugins.module_utils._metadata.link import MetadataError, Response
from plugins.module_utils._metadata.providers import PROVIDERS, connect, detect, read_provider
from plugins.module_utils._metadata.source import LONGEST_BACKOFF, OFTEN, Pace
from plugins.module_utils._metadata.values import document, moment

seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)


@pytest.mark.parametrize(
    ("fields", "cloud"),
    [
        ({"sys_vendor": "Google", "product_name": "Google Compute Engine"}, "gce"),
        ({"product_name": "Google"}, "gce"),
        ({"sys_vendor": "Yandex", "product_name": "xeon-gold-6338"}, "yandex"),
        ({"sys_vendor": "Yandex", "product_name": "Google Compute Engine"}, "yandex"),
        ({"sys_vendor": "Amazon EC2"}, "aws"),
        ({"sys_vendor": "Xen", "bios_version": "4.2.amazon"}, "aws"),
        ({"chassis_asset_tag": "7783-7084-3265-9085-8269-3286-77"}, "azure"),
        ({"sys_vendor": "Microsoft Corporation", "product_name": "Virtual Machine"}, None),
        ({"sys_vendor": "Google", "product_name": "Eve"}, None),
        ({}, None),
    ],
)
def test_the_cloud_is_told_from_dmi(tmp_path, fields, cloud):
    for name, value in fields.items():
        (tmp_path / name).write_text(value + "\n")
    if cloud:
        assert detect(tmp_path) == cloud
    else:
        with pytest.raises(ConfigError, match="set the provider to one of aws, azure, gce, yandex"):
            detect(tmp_path)


def test_providers_go_by_their_usual_names():
    spelt = ("GCP", " Yandex Cloud", "EC2", "Azure", "AUTO")
    assert [read_provider(name) for name in spelt] == ["gce", "yandex", "aws", "azure", "auto"]
    with pytest.raises(ConfigError, match=r"provider: .* did you mean 'yandex'"):
        connect("yandx", "http://127.0.0.1:1")


def test_the_default_endpoint_needs_no_dns():
    assert {connect(name).endpoint for name in PROVIDERS} == {"http://169.254.169.254"}


def test_endpoints_are_tidied():
    tidy = [connect("gce", value).endpoint for value in ("127.0.0.1:81", " http://localhost/\r\n", "http://[::1]:81")]
    assert tidy == ["http://127.0.0.1:81", "http://localhost", "http://[::1]:81"]


@pytest.mark.parametrize("value", ["https://h", "http://h/computeMetadata/v1", "http://u:p@h", "h:99999", "h?x=1"])
def test_bad_endpoints_are_refused(value):
    with pytest.raises(ConfigError):
        connect("gce", value)


def test_the_window_is_the_smaller_one_when_in_doubt():
    windows = {name: [cloud().shutdown_window(p) for p in (False, True, None)] for name, cloud in PROVIDERS.items()}
    assert windows == {"gce": [60, 30, 30], "yandex": [30] * 3, "aws": [30] * 3, "azure": [30] * 3}


@seeded
@given(st.integers(0, 4 * 10**9), st.integers(-720, 720))
def test_dates_read_back_in_every_clouds_format(seconds, offset):
    utc = datetime.fromtimestamp(seconds, timezone.utc)
    rfc_1123 = format_datetime(utc, usegmt=True)
    spellings = (
        utc.astimezone(timezone(timedelta(minutes=offset))).isoformat(),
        utc.strftime("%Y-%m-%dT%H:%M:%SZ"),
        utc.strftime("%Y-%m-%dT%H:%M:%S.123456789Z"),
        rfc_1123,
        rfc_1123[5:].lstrip("0"),
    )
    assert {moment(text) for text in spellings} == {seconds}


FIELDS = "action time noticeTime Code State EventId NotBefore NotAfter Description EventType EventStatus type"
scalars = st.none() | st.booleans() | st.floats() | st.text(max_size=20) | st.lists(st.integers(), max_size=2)
scalars |= st.sampled_from(["stop", "Reboot", "2030-13-45T05:06:07Z", "4 Mar 2030 05:00:00 GMT", "1 Jan 99999 0:0"])
records = st.fixed_dictionaries({}, optional=dict.fromkeys([*FIELDS.split(), "startTimeWindow"], scalars))
bodies = st.text() | (records | st.lists(records, max_size=2) | scalars).map(json.dumps) | st.just("[" * 100_000)


@seeded
@given(bodies)
def test_any_body_gives_clean_notices_or_a_failed_read(body):
    with suppress(MetadataError):
        assert isinstance(gce.upcoming_fields(Response(200, body, None)), dict)
    for parse in (aws.spot, aws.scheduled, aws.lifecycle, aws.rebalance, azure_event):
        with suppress(MetadataError):
            for notice in parse(body):
                assert notice.kind in KINDS
                assert notice.id
                assert (notice.id + notice.detail).isprintable()


def azure_event(body):
    event = document(body)
    return [azure.notice(event)] if isinstance(event, dict) else []


def test_one_error_is_retried_at_once_and_many_less_often():
    pace = Pace(OFTEN)
    assert [pace.pause_after(None, 0, False) for _ in range(6)] == [0, 0.25, 0.5, 1, 2, 2]
    assert {pace.pause_after(None, 0, False) for _ in range(2000)} == {LONGEST_BACKOFF}
    assert pace.pause_after((), 0, False) == OFTEN
    assert pace.pause_after(None, 0, False) == 0


def test_a_held_poll_is_back_in_place_straight_after_an_error():
    pace = Pace(OFTEN)
    answers = [((), 0, True), ((), 5, True), (None, 1, False), ((), 0, True)]
    assert [pace.pause_after(*answer) for answer in answers] == [0, 0, 0, 0]


@seeded
@given(st.lists(st.sampled_from([None, ()]), min_size=40, max_size=40), st.booleans())
def test_no_mix_of_errors_and_early_answers_makes_it_spin(answers, has_etag):
    pace = Pace(OFTEN)
    pauses = [pace.pause_after(answer, 0, has_etag and answer is not None) for answer in answers]
    assert max(pauses) <= LONGEST_BACKOFF
    assert len(answers) / sum(pauses) < 4
