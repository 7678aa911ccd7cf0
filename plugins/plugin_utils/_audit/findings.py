"""The kinds of finding: how grave each is, and how to fix it."""

from __future__ import annotations

from typing import Any, NamedTuple

Json = dict[str, Any]

LONGEST_DETAIL = 500


class Kind(NamedTuple):
    severity: str
    title: str
    fix: str


KINDS = {  # gravest first
    "unreachable": Kind("problem", "Unreachable", "Start the host, or mend its connection settings."),
    "not_audited": Kind("problem", "Could not be audited", "Mend what the error names, and run `audit` again."),
    "not_installed": Kind("problem", "No agent", "Run `protect`."),
    "no_policy": Kind(
        "problem", "Gets no notice", "Set `hostgrace_policy` and `hostgrace_grace_period`, and run `protect`."
    ),
    "watcher_down": Kind("problem", "Watcher is down", "Read `journalctl -u hostgrace-watcher`, then run `protect`."),
    "watcher_blind": Kind(
        "problem", "Watcher is blind", "Check `hostgrace_endpoint`, the firewall, and that the VM's metadata is on."
    ),
    "unit_off": Kind("problem", "A unit is switched off", "Run `protect`."),
    "hooks_never_run": Kind(
        "problem", "Nothing starts the hooks", "Run `protect`, with `hostgrace_shutdown_when` at its default."
    ),
    "hook_broken": Kind("problem", "A hook cannot work", "Install what it lacks, or mend the hook and run `protect`."),
    "hooks_do_not_fit": Kind(
        "problem",
        "Hooks cannot fit",
        "Make them faster or get them more notice. For a spot VM, add an `emergency` hook. See `hostgrace check`.",
    ),
    "grace_period_too_long": Kind(
        "problem", "Counts on more notice than it gets", "Run `protect` with `hostgrace_api`."
    ),
    "undo_failed": Kind(
        "problem", "An undo keeps failing", "Mend its cause, or give it up with `hostgrace restore --skip-undo NAME`."
    ),
    "no_coordinator": Kind(
        "problem", "No usable coordinator", "Set `hostgrace_drain_coordinator` to a working host outside the pool."
    ),
    "bad_drain_settings": Kind("problem", "The drain would refuse to run", "Mend the variable that it names."),
    "undelivered": Kind("problem", "A notification does not arrive", "Mend that target, or `hostgrace_notify`."),
    "no_active": Kind("problem", "No host holds the active role", "Run `reconcile`."),
    "agent_problem": Kind("problem", "The agent needs attention", "Run `hostgrace status` on the host."),
    "policy_unknown": Kind(
        "warning", "May get no notice", "Set `hostgrace_api`, so that the policy can be read from the API."
    ),
    "hooks_may_not_fit": Kind(
        "warning", "Hooks may not fit", "Set `hostgrace_api` or `hostgrace_grace_period`, and run `protect`."
    ),
    "window_too_long": Kind(
        "warning",
        "Counts on a longer shutdown than it gets",
        "Unless you have extended the window, leave `hostgrace_shutdown_window` unset and run `protect`.",
    ),
    "api_failed": Kind("warning", "The API could not be read", "Check `hostgrace_api` and the account's rights."),
    "no_watcher": Kind("warning", "No watcher", "Run `protect`, or the `watcher` role."),
    "no_shutdown_unit": Kind("warning", "No shutdown unit", "Run `protect`, or the `shutdown` role."),
    "no_hooks": Kind(
        "warning", "Nothing is done when it stops", "Set `hostgrace_hooks`, or widen their `events`, and run `protect`."
    ),
    "shared_window": Kind(
        "warning", "Another script shares the shutdown window", "Move its work into a hook with `phase: shutdown`."
    ),
    "hooks_failed": Kind("warning", "Hooks went wrong last time", "Read `hostgrace history`, then run `drill`."),
    "button_only": Kind("note", "Only the power button warns", "Keep the hooks within the shutdown window."),
    "sudden_stop": Kind(
        "note", "A stop with no notice skips hooks", "Add an `emergency` hook that saves what it can in time."
    ),
    "emergency_only": Kind("note", "Only the emergency hooks save its work", "Rehearse that with `drill`."),
    "out_of_service": Kind("note", "Out of service", "If nobody meant that, see `hostgrace status` and run `restore`."),
}


def finding(code: str, detail: str) -> Json:
    text = " ".join(detail.split())
    return {
        "code": code,
        **KINDS[code]._asdict(),
        "detail": text[:LONGEST_DETAIL] + "..." * bool(text[LONGEST_DETAIL:]),
    }
