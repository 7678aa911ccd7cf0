"""The commands that an operator or a playbook types."""

from __future__ import annotations

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from typing import Any, NoReturn

from .._core import records
from .._core.durations import parse_duration
from .._core.errors import HostgraceError
from .._core.hooks import read_kind
from .._core.paths import Paths
from .._core.state import Event
from . import display, history, settings
from .client import request
from .drill import judge_drill
from .status import Document, closed_event, history_document, status
from .steps.memory import Memory

REQUESTERS = ("operator", "playbook", "peer")


def run(paths: Paths, argv: list[str]) -> int:
    args = _parser().parse_args(argv)
    return int(args.command(paths, args))


def _status(paths: Paths, args: Namespace) -> int:
    document = _show(status(paths), display.status_text, args)
    return 2 if document["problems"] else 1 if document["event"] else 0


def _history(paths: Paths, args: Namespace) -> int:
    _show(history_document(paths), display.history_text, args)
    return 0


def _check(paths: Paths, args: Namespace) -> int:
    _show(status(paths, settings.read_file(args.config or paths.config)[0]), display.check_text, args)
    return 0


def _drain(paths: Paths, args: Namespace) -> int:
    request(paths, "drain", by=args.by, now=args.now, wait=not args.no_wait)
    return _outcome(paths, args, lambda document: not document["problems"])


def _restore(paths: Paths, args: Namespace) -> int:
    request(paths, "restore", by=args.by, skip_undo=args.skip_undo, wait=not args.no_wait)
    for hook in args.skip_undo:
        Memory(paths, hook).forget()  # or its next undo would reverse these changes after all
    return _outcome(paths, args, lambda document: not document["event"])


def _pass_on(paths: Paths, args: Namespace) -> int:
    request(paths, args.name, event=args.event)
    _show(status(paths), display.status_text, args)
    return 0


def _drill(paths: Paths, args: Namespace) -> int:
    if args.dry_run:
        _show(status(paths), display.check_text, args)
        return 0
    if args.finish:
        stored = request(paths, "finish_drill")
    else:
        if not (args.now or args.no_wait) and status(paths)["pool"]:
            print("This host is in a pool, so its hooks wait for a drain playbook.", file=sys.stderr)
        stored = request(paths, "drill", kind=args.kind, notice=args.notice, now=args.now, wait=not args.no_wait)
    document = status(paths)
    if args.no_wait:
        _show(document, display.status_text, args)
        return 0
    event = closed_event(records.load(Event, stored.encode()) if stored else _latest_drill(paths))
    verdict = judge_drill(event)
    report = {"event": event, "budget": document["budget"], "verdict": verdict}
    _show(report, lambda report: display.drill_text(**report), args)
    return 0 if verdict["fits"] else 1


def _latest_drill(paths: Paths) -> Event:
    for event in history.newest_first(paths):
        if event.drill:
            return event
    raise HostgraceError("there has been no drill on this host")


def _outcome(paths: Paths, args: Namespace, succeeded: Callable[[Document], bool]) -> int:
    document = _show(status(paths), display.status_text, args)
    return 0 if args.no_wait or succeeded(document) else 1


def _show(document: Document, as_text: Callable[[Document], str], args: Namespace) -> Document:
    print(json.dumps(document) if args.json else as_text(document))
    return document


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """Argparse would exit with 2, which monitoring reads as a finding."""
        self.print_usage(sys.stderr)
        raise HostgraceError(message)


def _parser() -> ArgumentParser:
    parser = _Parser("hostgrace", description="Carry this VM through host maintenance and preemption.")
    commands = parser.add_subparsers(metavar="COMMAND", dest="name", required=True)

    def add(name: str, command: Callable[[Paths, Namespace], int], text: str) -> Callable[..., Any]:
        sub = commands.add_parser(name, help=text, description=text)
        sub.set_defaults(command=command)
        sub.add_argument("--json", action="store_true", help="print JSON")
        if command in (_drain, _restore, _drill):
            sub.add_argument("--no-wait", action="store_true", help="return at once")
        if command in (_drain, _drill):
            sub.add_argument("--now", action="store_true", help="in a pool, don't wait for the drain playbook")
        return sub.add_argument

    add("status", _status, "show the state; exit 0 if all is well, 1 during an event, 2 if it needs attention")
    add("history", _history, "show past events and what each hook did")
    option = add("check", _check, "validate the configuration, and show which hooks fit which event")
    option("--config", metavar="FILE", help="check this file, not the installed one")
    option = add("drill", _drill, "really run the hooks and their undos for a made-up event; exit 1 if they don't fit")
    option("--kind", type=read_kind, default="terminate", help="the kind of event (default: terminate)")
    option("--notice", type=parse_duration, metavar="DURATION", help="the warning that it gives")
    option("--dry-run", action="store_true", help="only show the plan")
    option("--finish", action="store_true", help="wait for the latest drill and report it; call it off if it is held")
    option = add("drain", _drain, "run the hooks, and stay out of service until `restore`, also across reboots")
    option("--by", choices=REQUESTERS, default="operator", help="who asks")
    option = add("restore", _restore, "end a drain and run the undos; exit 1 if the host is still out")
    option("--by", choices=REQUESTERS, help="end only this one's drain")
    option("--skip-undo", action="append", default=[], metavar="HOOK", help="give up on an undo that cannot succeed")
    add("release", _pass_on, "let a pool member's hooks start")("--event", required=True, metavar="ID")
    add("wait", _pass_on, "tell a pool member to hold its hooks on")("--event", required=True, metavar="ID")
    for name, text in (
        ("watch", "watch for notices and run hooks (the watcher unit)"),
        ("shutdown", "run the hooks if the system is going down (the shutdown unit, or a shutdown script)"),
        ("recover", "after a boot, run pending undos where there is no watcher (the shutdown unit)"),
    ):
        commands.add_parser(name, help=text, description=text)
    return parser
