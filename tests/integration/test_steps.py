"""The ready-made hooks that need no systemd, run as the agent runs them, on real processes and a real server."""

from __future__ import annotations

import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from plugins.module_utils._core.hooks import read_hooks
from plugins.module_utils._core.paths import Paths
from tests.support.ansible import CHECKOUT
from tests.support.waiting import wait_until

PROGRAM = """
import sys
from plugins.module_utils._agent.steps.main import Paths, main
sys.exit(main(Paths(sys.argv[1]), sys.argv[2:]))
"""


class Step:
    def __init__(self, prefix, **keys):
        self.prefix, self.paths = prefix, Paths(str(prefix))
        (self.hook,) = read_hooks([{"name": "it", **keys}])
        for folder in (self.paths.run, self.paths.state):
            os.makedirs(folder, exist_ok=True)

    def __call__(self, action, fails=False):
        argv = [sys.executable, "-c", PROGRAM, self.prefix, *getattr(self.hook, action)[2:]]
        env = {**os.environ, **self.hook.env, "HOSTGRACE_HOOK": self.hook.name}
        done = subprocess.run(argv, env=env, cwd=CHECKOUT, capture_output=True, text=True, timeout=60, check=False)
        assert (done.returncode, "Traceback" in done.stderr) == (int(fails), False), done.stderr
        return done.stdout + done.stderr


@pytest.fixture
def workload(tmp_path):
    """Start a shell with these traps, in tmp_path, with its number in the file `pid`."""
    started = []

    def start(traps):
        (tmp_path / "pid").unlink(missing_ok=True)
        script = f"{traps}; echo $$ > new; mv new pid; while true; do sleep 0.05; done"
        started.append(subprocess.Popen(["sh", "-c", script], cwd=tmp_path))
        wait_until((tmp_path / "pid").exists, "the workload")
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


def signal_step(tmp_path, **options):
    return Step(tmp_path, signal={"send": "USR1", "pid_file": f"{tmp_path}/pid", **options})


def state_of(process):
    return Path(f"/proc/{process.pid}/stat").read_text().split()[2]


def test_a_signal_waits_for_a_whole_new_checkpoint(tmp_path, workload):
    (tmp_path / "1.pt").write_text("old")
    workload("trap 'sleep 0.3; for part in a b c; do echo $part >> 2.pt; sleep 0.1; done' USR1")
    output = signal_step(tmp_path, wait_for_file=f"{tmp_path}/*.pt")("run")
    assert (tmp_path / "2.pt").read_text().split() == ["a", "b", "c"]
    assert f"saved: {tmp_path}/2.pt\n" in output


def test_a_workload_that_dies_without_a_checkpoint_fails_the_hook_at_once(tmp_path, workload):
    (tmp_path / "1.pt").write_text("old")
    workload("true")
    assert "nothing new was left" in signal_step(tmp_path, wait_for_file=f"{tmp_path}/*.pt")("run", fails=True)


@pytest.mark.parametrize("lost", ["run", "state"])
def test_the_undo_signal_goes_only_to_the_process_that_got_the_first(tmp_path, workload, lost):
    step = signal_step(tmp_path, send="STOP", undo_signal="CONT")
    first = workload("true")
    os.rmdir(getattr(step.paths, lost))  # one copy of the record is enough
    assert "going on without" in step("run")
    wait_until(lambda: state_of(first) == "T", "the process to stop")
    workload("true")
    assert step("undo") == f"sent SIGCONT to process {first.pid}\n"
    wait_until(lambda: state_of(first) != "T", "the process to go on")
    assert step("undo") == ""


def test_a_pid_file_that_names_no_single_process_signals_none(tmp_path):
    step = signal_step(tmp_path, send="WINCH")
    assert "nothing to signal" in step("run")
    for content in ("", "0", "-1", "1", "soon"):
        (tmp_path / "pid").write_text(content)
        assert "does not hold the number of a process" in step("run", fails=True)


@pytest.fixture
def server(tmp_path):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"] or 0)).decode()
            listener.seen.append((self.command, self.path, self.headers["X-Key"], self.headers["Content-Type"], body))
            self.send_response(listener.status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            (tmp_path / "done").touch()

        do_DELETE = do_POST

    with HTTPServer(("127.0.0.1", 0), Handler) as listener:
        listener.seen, listener.status = [], 202
        threading.Thread(target=listener.serve_forever, args=[0.01], daemon=True).start()
        yield listener
        listener.shutdown()


def test_a_request_its_undo_and_their_failures_keep_secrets(tmp_path, server):
    options = {"headers": {"x-key": "s3cret"}, "body": {"save": True}, "undo_method": "delete", "settle": 0}
    url = f"http://127.0.0.1:{server.server_port}/s3cret?now=1"
    step = Step(tmp_path, http={"url": url, "wait_for_file": f"{tmp_path}/done", **options})
    output = step("run") + step("undo")
    server.status = 302
    output += step("run", fails=True)
    sent = ("POST", "/s3cret?now=1", "s3cret", "application/json", '{"save": true}')
    assert server.seen == [sent, ("DELETE", "/s3cret?now=1", "s3cret", None, ""), sent]
    assert f"saved: {tmp_path}/done" in output
    assert "failed with status 302" in output
    assert "s3cret" not in output + " ".join(step.hook.run)


def test_sync_takes_paths_and_names_one_that_is_missing(tmp_path):
    assert f"{tmp_path}/gone" in Step(tmp_path, sync=[str(tmp_path), f"{tmp_path}/gone"])("run", fails=True)
    assert Step(tmp_path, sync=str(tmp_path))("run") == ""
