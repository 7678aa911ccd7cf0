"""The ready-made hooks that need no systemd, run as the agent runs them, on real processes and a real server."""

from __future__ import annotations

import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from plugins.module_utils._agent.steps.checkpoint import Checkpoint
from plugins.module_utils._agent.steps.memory import Memory
from plugins.module_utils._core.hooks import read_hooks
from plugins.module_utils._core.paths import Paths
from tests.simulator.receiver import Receiver
from tests.support.ansible import CHECKOUT
from tests.support.certificates import self_signed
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


def test_a_signal_waits_for_a_new_checkpoint(tmp_path, workload):
    (tmp_path / "1.pt").write_text("old")
    workload("trap 'sleep 0.3; echo weights > 2.pt' USR1")
    step = signal_step(tmp_path, wait_for_file=f"{tmp_path}/*.pt", settle=0.1)
    assert f"saved: {tmp_path}/2.pt\n" in step("run")
    assert not os.listdir(step.paths.state)  # no undo would ever clear a record


@pytest.mark.parametrize("pattern", ["step-*", "step-2", "step-*/*/shard"])
def test_a_checkpoint_is_not_whole_while_a_file_in_it_grows(tmp_path, monkeypatch, pattern):
    checkpoint = Checkpoint({"wait_for_file": f"{tmp_path}/{pattern}"})
    shard, parts = tmp_path / "step-2/model/shard", ["a", "ab", "abc"]
    shard.parent.mkdir(parents=True)
    shard.touch()
    monkeypatch.setattr(
        "plugins.module_utils._agent.steps.checkpoint.sleep", lambda _: parts and shard.write_text(parts.pop(0))
    )
    checkpoint.wait()
    assert shard.read_text() == "abc"


def test_a_checkpoint_and_its_name_are_synced(tmp_path, monkeypatch):
    checkpoint, calls = Checkpoint({"wait_for_file": f"{tmp_path}/*", "settle": 0}), []
    (tmp_path / "1.pt").touch()
    monkeypatch.setattr("plugins.module_utils._agent.steps.checkpoint.call", lambda *argv: calls.append(argv))
    checkpoint.wait()
    assert calls == [("sync", "--", f"{tmp_path}/1.pt", str(tmp_path))]


@pytest.mark.parametrize("chore", ["mv last.pt best.pt", "ln last.pt best.pt", "rm old.pt/a", "mkdir new.pt"])
def test_tidying_old_checkpoints_does_not_pass_for_a_new_one(tmp_path, workload, chore):
    (tmp_path / "old.pt").mkdir()
    for name in ("last.pt", "old.pt/a", "old.pt/b"):
        (tmp_path / name).write_text("old")
    workload(f"trap '{chore}; exit' USR1")
    step = signal_step(tmp_path, wait_for_file=f"{tmp_path}/*.pt", settle=0.1)
    assert "nothing new was left" in step("run", fails=True)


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


def test_a_pid_file_from_before_its_process_signals_none(tmp_path, workload):
    stranger = workload("true")
    os.utime(tmp_path / "pid", (time.time() - 3600,) * 2)
    assert "is older than process" in signal_step(tmp_path, send="KILL")("run", fails=True)
    assert stranger.poll() is None


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_a_users_pid_file_cannot_have_roots_process_signalled(tmp_path, workload):
    roots = workload("true")
    os.chown(tmp_path / "pid", 65534, -1)
    assert "belongs to another user" in signal_step(tmp_path, send="KILL")("run", fails=True)
    assert roots.poll() is None


@pytest.mark.skipif(not shutil.which("ip"), reason="needs ip, from iproute2")
@pytest.mark.parametrize(("before", "during"), [("0", "-254"), ("1", "1"), ("-254", "-254")])
def test_a_tracked_file_ends_as_it_began(tmp_path, before, during):
    (tracked := tmp_path / "tracked").write_text(before)
    step = Step(tmp_path, keepalived={"address": "192.0.2.1", "track_file": str(tracked)})
    step("run")
    assert tracked.read_text().strip() == during
    step("undo")
    assert tracked.read_text().strip() == before


def test_a_disk_that_hangs_does_not_hold_up_the_change(tmp_path, monkeypatch):
    paths, freed, waits = Step(tmp_path, sync=True).paths, threading.Event(), []
    monkeypatch.setattr(os, "fsync", lambda _: waits.append(freed.wait(10)))
    Memory(paths, "it").add("units", ["app"])
    freed.set()
    assert wait_until(lambda: waits, "the record to be synced")[0]
    assert Memory(paths, "it").get("units") == ["app"]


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


def test_a_request_that_reached_nobody_has_nothing_to_undo(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        step = Step(tmp_path, http={"url": f"http://127.0.0.1:{closed.getsockname()[1]}", "undo_method": "delete"})
        assert "Connection refused" in step("run", fails=True)
        assert "nothing to undo" in step("undo")


def test_a_request_that_failed_is_undone_until_that_works(tmp_path):
    with Receiver() as receiver:
        step = Step(tmp_path, http={"url": receiver.url, "undo_url": f"{receiver.url}/resume"})
        receiver.status = 500
        step("run", fails=True)
        step("undo", fails=True)
        receiver.status = 200
        step("undo")
    assert [each.path for each in receiver.requests] == ["/", "/resume", "/resume"]


def test_https_is_verified_and_a_ca_can_be_given(tmp_path):
    public, private = self_signed(tmp_path)
    other_public, other_private = self_signed(tmp_path, "127.0.0.2")
    with Receiver(certificate=private) as receiver, Receiver(certificate=other_private) as misnamed:
        untrusted = Step(tmp_path, http=receiver.url)("run", fails=True)
        assert "is not trusted (self" in untrusted
        assert "SSL_CERT_FILE" in untrusted
        assert "mismatch" in Step(tmp_path, http=misnamed.url, env={"SSL_CERT_FILE": str(other_public)})("run", True)
        assert not receiver.requests + misnamed.requests
        Step(tmp_path, http={"url": receiver.url, "body": [1]}, env={"SSL_CERT_FILE": str(public)})("run")
    assert receiver.accepted == [[1]]


def test_sync_takes_paths_and_names_one_that_is_missing(tmp_path):
    assert f"{tmp_path}/gone" in Step(tmp_path, sync=[str(tmp_path), f"{tmp_path}/gone"])("run", fails=True)
    assert Step(tmp_path, sync=str(tmp_path))("run") == ""
