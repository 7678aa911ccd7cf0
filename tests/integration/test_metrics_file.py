"""The metrics file. test_drill.py follows its samples through an event."""

from __future__ import annotations

import pytest

from plugins.module_utils._agent.metrics import metrics_text
from plugins.module_utils._agent.metrics_file import MetricsFile
from plugins.module_utils._agent.status import status
from plugins.module_utils._core.config import Config, Host
from plugins.module_utils._core.paths import Paths
from plugins.module_utils._core.state import DRILL, REQUEST


@pytest.fixture
def log():
    return []


@pytest.fixture
def keep(tmp_path, log):
    metrics = MetricsFile(Paths(str(tmp_path)), lambda text, **_: log.append(text))

    def keep(name, **settings):
        metrics.configure(Config(Host(metrics_file=name and str(tmp_path / name), **settings)))
        metrics.wait(30)
        metrics.refresh(changed=False)
        metrics.wait(30)

    return keep


def test_a_file_that_is_no_longer_kept_is_removed(keep, tmp_path):
    for name, left in [("a.prom", ["a.prom"]), ("b.prom", ["b.prom"]), (None, [])]:
        keep(name)
        assert [path.name for path in tmp_path.glob("*.prom*")] == left


def test_the_exporter_can_read_it_and_text_stays_inside_its_label(keep, tmp_path):
    keep("a.prom", drain_pool='a"} 1\nb\\')
    assert r'hostgrace_info{provider="",pool="a\"} 1\nb\\"} 1' in (tmp_path / "a.prom").read_text().splitlines()
    assert (tmp_path / "a.prom").stat().st_mode & 0o777 == 0o644


def test_only_the_clouds_notices_are_counted(tmp_path):
    notice = {"kind": "terminate", "becomes": "terminate", "time": None, "over": False}
    notices = [{**notice, "source": source} for source in ("maintenance-event", REQUEST, DRILL)]
    text = metrics_text({**status(Paths(str(tmp_path)), Config()), "notices": notices})
    assert 'hostgrace_notices{kind="terminate"} 1\n' in text


def test_a_missing_folder_is_logged_once(keep, log):
    keep("gone/a.prom")
    keep("gone/a.prom")
    assert ["cannot write the metrics" in line for line in log] == [True]
