"""The systemd units and drop-ins that a configuration calls for."""

from __future__ import annotations

import re
from pathlib import Path

from .._core.budget import Budget
from .._core.config import Config
from .._core.paths import SHUTDOWN_UNIT, WATCHER_UNIT, Paths
from .files import File

ARM_UNIT = "hostgrace-arm.service"
ORDER_DROP_IN = "50-hostgrace-order.conf"
GUARD_DROP_IN = "50-hostgrace-guard.conf"

_HEADER = "# Managed by hostgrace.cloud. Put changes in a drop-in of your own.\n"
_UNIT_TYPES = r"\.(service|scope|socket|target|mount|automount|swap|slice|timer|path|device)$"

_WATCHER = """\
[Unit]
Description=Watch for cloud maintenance and run hooks
After=network.target
StartLimitIntervalSec=0

[Service]
Type=notify
ExecStart={hostgrace} watch
ExecReload=/bin/sh -c 'kill -HUP $MAINPID'
SyslogIdentifier=hostgrace
WatchdogSec=30
Restart=always
RestartSec=100ms
# Hooks outlive the watcher, which asks for more time to stop while it has some running.
KillMode=process
TimeoutStopSec=3
OOMScoreAdjust=-500
OOMPolicy=continue
# No sandbox: hooks inherit it, and they write anywhere, change user and call systemctl.

[Install]
WantedBy=multi-user.target
"""

_SHUTDOWN = """\
[Unit]
Description=Run hostgrace hooks at power-off
# Units stop in reverse order, so all that this one comes after stays up while hooks run.
# It comes before nothing, so it cannot close a cycle. A stop precedes a start either way, shutdown.target's too.
DefaultDependencies=no
Conflicts=shutdown.target
After=shutdown.target basic.target local-fs.target remote-fs.target
After=network.target network-online.target nss-lookup.target
{protected}Wants={arm}

[Service]
Type=simple
RemainAfterExit=yes
ExecStart=-{hostgrace} recover
ExecStop={hostgrace} shutdown
SyslogIdentifier=hostgrace
# The agent keeps the softer stages itself. With SIGTERM here, systemd would spend the timeout twice.
KillSignal=SIGKILL
TimeoutStopSec={kill_at:.10g}
OOMPolicy=continue

[Install]
WantedBy=multi-user.target
"""

_ARM = f"""\
[Unit]
# That unit comes after every service, so one start-up script that never ends would keep it from starting.
Description=Start {SHUTDOWN_UNIT} without waiting for other services
After=network.target

[Service]
Type=oneshot
ExecStart=systemctl start --no-block --job-mode=ignore-dependencies {SHUTDOWN_UNIT}
"""

_ORDER = f"""\
[Unit]
# At power-off, stay up until the hooks have run.
Before={SHUTDOWN_UNIT}
"""

_NO_ORDER = "# This hides the drop-in of the same name in service.d: a unit cannot come before itself.\n"


def unit_files(config: Config, budget: Budget, paths: Paths) -> list[File]:
    texts = {}
    if config.has_watcher:
        texts[WATCHER_UNIT] = _WATCHER.format(hostgrace=_program(paths.launcher))
    if config.has_shutdown_unit:
        texts[f"{SHUTDOWN_UNIT}.d/{ORDER_DROP_IN}"] = _NO_ORDER
        texts[ARM_UNIT] = _ARM
        texts[SHUTDOWN_UNIT] = _shutdown(config, budget, paths)
        texts.update({f"{kind}.d/{ORDER_DROP_IN}": _ORDER for kind in ("service", "scope", "mount")})
    return [_file(paths, name, text) for name, text in texts.items()]


def guard_file(unit: str, standby_file: str | None, paths: Paths) -> File:
    """The unit starts only while this host holds the active role, or is set up as a standby."""
    conditions = [f"ConditionPathExists=|{path.replace('%', '%%')}\n" for path in (paths.active, standby_file) if path]
    return _file(paths, f"{unit}.d/{GUARD_DROP_IN}", "[Unit]\n" + "".join(conditions))


def installed_files(paths: Paths) -> list[str]:
    patterns = (f"*.d/{GUARD_DROP_IN}", f"*.d/{ORDER_DROP_IN}", WATCHER_UNIT, SHUTDOWN_UNIT, ARM_UNIT)
    return [str(path) for pattern in patterns for path in sorted(Path(paths.units).glob(pattern))]


def full_name(unit: str) -> str:
    return unit if re.search(_UNIT_TYPES, unit) else f"{unit}.service"


def _shutdown(config: Config, budget: Budget, paths: Paths) -> str:
    protected = "".join(f"After={full_name(unit)}\n" for unit in config.shutdown.protect)
    hostgrace = _program(paths.launcher)
    return _SHUTDOWN.format(hostgrace=hostgrace, protected=protected, arm=ARM_UNIT, kill_at=budget.kill_at)


def _program(path: str) -> str:
    escaped = re.sub(r'(["\\])', r"\\\1", path).replace("%", "%%")
    return path if re.fullmatch(r"[\w/.-]+", path) else f'"{escaped}"'


def _file(paths: Paths, name: str, text: str) -> File:
    return File(f"{paths.units}/{name}", (_HEADER + text).encode())
