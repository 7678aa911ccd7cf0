"""Start a job on AWX or Ansible Automation Platform, by launch or by provisioning callback."""

from __future__ import annotations

import base64
import json
import re
from typing import Any
from urllib.parse import quote

from ..._core.errors import HostgraceError
from ..._core.targets import Target
from .transport import Abandoned, Refused, Reply, Unavailable, request

_ADVICE = {
    401: "check 'token', or 'username' and 'password'",
    403: "the token needs write scope, and its user the Execute role on the template",
    404: "check 'job_template'; on AAP 2.5 and later, set 'api_path' to /api/controller/v2",
}
_CALLBACK_ADVICE = {
    403: "check 'host_config_key', and that the template has provisioning callbacks on",
    404: _ADVICE[404],
}


def launch(target: Target, message: dict[str, Any]) -> str:
    """AWX drops what a template doesn't prompt for and launches anyway, perhaps on every host. So look first."""
    wanted: dict[str, Any] = {"limit": _limit(target, message["host"]), "extra_vars": _variables(target, message)}
    _refuse_if_ignored(target, **wanted)
    job = _call(target, f"{_template(target)}/launch/", wanted)
    if job.get("ignored_fields"):
        raise Abandoned(_cancel(target, job))
    return f"launched job {job.get('id')!r:.20}"


def call_back(target: Target, message: dict[str, Any]) -> str:
    body = {"host_config_key": target["host_config_key"], "extra_vars": _variables(target, message)}
    reply = request(target, _url(target, f"{_template(target)}/callback/"), body)
    if reply.status in (201, 202):  # 202 on old releases
        return "launched a job"
    if reply.status == 400 and "already pending" in str(reply.data.get("msg")):
        # That job may have looked at this host before the news, so it doesn't stand in for ours.
        raise Unavailable("an earlier job for this host has not ended")
    raise reply.error(_CALLBACK_ADVICE.get(reply.status) or _complaint(target, reply))


def _limit(target: Target, host: str) -> str:
    if "limit" not in target and not re.fullmatch(r"\w[\w.-]*", host):
        raise Refused(f"not launched: the host name {host!r:.60} could match other hosts; set 'limit'")
    return str(target.get("limit", host))


def _variables(target: Target, message: dict[str, Any]) -> dict[str, Any]:
    return {**target.get("extra_vars", {}), "hostgrace_event_host": message["host"]}


def _refuse_if_ignored(target: Target, limit: str, extra_vars: dict[str, Any]) -> None:
    template = _call(target, f"{_template(target)}/launch/")
    if "ask_limit_on_launch" not in template:
        raise Unavailable("not launched: the answer is not a whole job template; check 'url' and 'api_path'")
    changes = []
    if not template["ask_limit_on_launch"] and template.get("defaults", {}).get("limit") != limit:
        changes.append("ignore our limit: turn on 'Prompt on launch' for Limit (ask_limit_on_launch)")
    if not template.get("ask_variables_on_launch") and (lost := extra_vars.keys() - _surveyed(target, template)):
        changes.append(f"ignore {', '.join(sorted(lost))}: add to its survey an optional question for each")
    if changes:
        raise Refused(f"not launched: template {target['job_template']} would {'; it would also '.join(changes)}")


def _surveyed(target: Target, template: dict[str, Any]) -> set[str]:
    if not template.get("survey_enabled"):
        return set()
    return {question["variable"] for question in _call(target, f"{_template(target)}/survey_spec/").get("spec", [])}


def _cancel(target: Target, job: dict[str, Any]) -> str:
    """The template changed after we looked. Another launch would only start another wrong job."""
    number = int(job["id"])
    problem = f"AWX ignored {', '.join(job['ignored_fields'])} in job {number} (turn on 'Prompt on launch')"
    try:
        _call(target, f"{'workflow_jobs' if 'workflow_job' in job else 'jobs'}/{number}/cancel/", {})
    except HostgraceError as error:
        return f"{problem}, and the job could not be cancelled: {error}"
    return f"{problem}, so the job is cancelled"


def _call(target: Target, path: str, body: Any = None) -> dict[str, Any]:
    reply = request(target, _url(target, path), body, _authorization(target))
    if not reply.ok:
        raise reply.error(_ADVICE.get(reply.status) or _complaint(target, reply))
    return reply.data


def _complaint(target: Target, reply: Reply) -> str:
    """AWX quotes a survey answer that it rejects, and that may be a secret."""
    if "variables_needed_to_start" in reply.data and "extra_vars" in target:
        return "'extra_vars' doesn't satisfy the template's survey (variables_needed_to_start)"
    return f"AWX says {json.dumps(reply.data):.300}"


def _authorization(target: Target) -> str:
    if "token" in target:
        return f"Bearer {target['token']}"
    return "Basic " + base64.b64encode(f"{target['username']}:{target['password']}".encode()).decode()


def _template(target: Target) -> str:
    return f"job_templates/{quote(target['job_template'], safe='+')}"


def _url(target: Target, path: str) -> str:
    return f"{target['url'].rstrip('/')}/{target.get('api_path', '/api/v2').strip('/')}/{path}"
