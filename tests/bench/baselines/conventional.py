"""What a role usually looks like: a task for each file and each unit, a loop over the hooks, and a handler."""

from __future__ import annotations

from pathlib import Path

# The container has no `requests`, and the role is not charged for installing it, so its watcher only sleeps.
WATCHER_UNIT = """\
[Service]
EnvironmentFile=/etc/watcher/settings
ExecStart=/bin/sleep infinity
[Install]
WantedBy=multi-user.target
"""
SHUTDOWN_UNIT = """\
[Unit]
After=network.target
[Service]
Type=oneshot
RemainAfterExit=yes
ExecStop=/usr/local/bin/run-hooks
[Install]
WantedBy=multi-user.target
"""
RUN_HOOKS = "#!/bin/sh\nexec run-parts /etc/watcher/hooks\n"


def play(scripts: list[Path]) -> list[dict]:
    """It gathers no facts, and removes no hook that has left the list."""
    hook = {"src": "{{ item }}", "dest": "/etc/watcher/hooks/", "mode": "0755"}
    tasks = [
        {"file": {"path": "/etc/watcher/hooks", "state": "directory", "mode": "0755"}},
        _put("/usr/local/bin/watcher", Path(__file__).with_name("loop.py").read_text(), "0755"),
        _put("/usr/local/bin/run-hooks", RUN_HOOKS, "0755"),
        _put("/etc/watcher/settings", "HOST={{ inventory_hostname }}\n"),
        _put("/etc/systemd/system/watcher.service", WATCHER_UNIT),
        _put("/etc/systemd/system/run-hooks.service", SHUTDOWN_UNIT),
        {"copy": hook, "loop": scripts},
        *({"systemd": {"name": unit, "enabled": True, "state": "started"}} for unit in ("watcher", "run-hooks")),
    ]
    restart = {"name": "restart", "systemd": {"name": "watcher", "state": "restarted", "daemon_reload": True}}
    return [{"hosts": "all", "gather_facts": False, "become": True, "tasks": tasks, "handlers": [restart]}]


def _put(path: str, content: str, mode: str = "0644") -> dict:
    return {"copy": {"dest": path, "content": content, "mode": mode}, "notify": "restart"}
