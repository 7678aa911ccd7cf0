"""`make demo`: the real playbooks and agent carry one of three local hosts through a simulated maintenance event."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from tests.demo.web import Balancer, application, serve
from tests.simulator.metadata.clouds import SIMULATORS
from tests.support.ansible import LOCAL, Ansible, install_collection
from tests.support.commands import run
from tests.support.isolation import isolate
from tests.support.load import Load
from tests.support.waiting import wait_until

HERE = Path(__file__).parent
HOSTS = ("web1", "web2", "web3")
STRUCK = "web2"
STOPPED = "{{ hostgrace_prefix }}/stopped"
HOOKS = [
    {"name": "save work", "run": "sleep 0.5", "needs": "1s", "order": 10},
    {"name": "stop app", "run": ["touch", STOPPED], "undo": ["rm", STOPPED], "order": 20},
]


class Demo(ExitStack):
    def __init__(self) -> None:
        super().__init__()
        self.timeline: list[tuple[float, str, str]] = []
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="hostgrace-demo-")))

    def set_up(self) -> None:
        say("Building and installing the collection")
        self.ansible = Ansible(install_collection(self.folder), self.folder)
        self.vms = {name: self.enter_context(SIMULATORS["gce"](name=name)) for name in HOSTS}
        ports = {name: self.enter_context(serve(application(name, self.folder / name / "stopped"))) for name in HOSTS}
        self.balancer = Balancer(ports, self.note)
        self.port = self.enter_context(serve(self.balancer.answer))
        self.playbook("protect")
        say(f"Starting a watcher on {', '.join(HOSTS)}: local folders, each with a simulated Compute Engine behind it")
        for name in HOSTS:
            self.start_watcher(name)

    def meet_event(self) -> None:
        vm = self.vms[STRUCK]
        vm.wait_until_watched()
        self.note("notice", f"the cloud announces that it will stop {STRUCK}")
        vm.announce("terminate")
        event = wait_until(lambda: self.status()["event"], "the watcher to see the notice")
        self.timeline.append((event["began"], "notice", f"{STRUCK} sees it, and holds its hooks for the drain"))
        self.playbook("drain")
        wait_until(lambda: self.status()["event"]["hooks_done"], "the hooks")

        self.note("over", "the cloud withdraws the notice")
        vm.clear()
        closed = wait_until(lambda: self.status()["last_event"], "the undo")
        self.playbook("restore")
        for hook in closed["runs"]:
            result = f"{hook['hook']}: {hook['status']}, in {hook['ended'] - hook['began']:.2f}s"
            self.timeline.append((hook["began"], "undo" if hook["phase"] == "undo" else "hook", result))

    def playbook(self, name: str) -> None:
        say(f"ansible-playbook hostgrace.cloud.{name}")
        self.ansible.playbook(f"hostgrace.cloud.{name}", self.inventory())

    def inventory(self) -> dict[str, Any]:
        pool = {
            "hostgrace_provider": "gce",
            "hostgrace_grace_period": "10m",
            "hostgrace_hooks": HOOKS,
            "hostgrace_drain_pool": "web",
            "hostgrace_drain_answer_timeout": "2m",  # all three hosts share this machine
            "hostgrace_drain_from": [{"type": "tasks", "drain": HERE / "drain.yml", "restore": HERE / "restore.yml"}],
            "demo_balancer": f"http://127.0.0.1:{self.port}",
        }
        hosts = {name: {"hostgrace_endpoint": vm.endpoint} for name, vm in self.vms.items()}
        local = {
            **LOCAL,
            "ansible_remote_tmp": self.folder / "tmp",
            "hostgrace_prefix": self.folder / "{{ inventory_hostname }}",  # localhost's holds the drain's record
        }
        return {"all": {"vars": local}, "web": {"vars": pool, "hosts": hosts}}

    def start_watcher(self, name: str) -> None:
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        watcher = self.enter_context(subprocess.Popen([self.launcher(name), "watch"], **quiet))
        self.callback(watcher.terminate)

    def status(self) -> Any:
        return json.loads(run(self.launcher(STRUCK), "status", "--json", check=False).stdout)

    def launcher(self, name: str) -> Path:
        return self.folder / name / "usr/local/bin/hostgrace"

    def note(self, stage: str, text: str) -> None:
        self.timeline.append((time.time(), stage, text))


def say(text: str) -> None:
    print(f"==> {text}", flush=True)


def main() -> int:
    isolate()
    with Demo() as demo:
        demo.set_up()
        with Load("127.0.0.1", demo.port) as load:
            wait_until(lambda: len(load.answers) > 30, "traffic")
            demo.meet_event()
            before = load.served[STRUCK]
            wait_until(lambda: load.served[STRUCK] > before, f"{STRUCK} to serve again")
    start = min(demo.timeline)[0]
    print("\nTimeline")
    for moment, stage, text in sorted(demo.timeline):
        print(f"  {moment - start:6.2f}s  {stage:8} {text}")
    print(f"\n{len(load.answers)} requests answered, {len(load.failures)} failed.")
    return 1 if load.failures else 0


if __name__ == "__main__":
    sys.exit(main())
