"""AWX's launch and callback endpoints, with their traps. Written from AWX 24.6.1's behaviour, not from our client.

Jobs stay pending unless the simulator is given a `run` function, such as a `Runner`.
"""

from __future__ import annotations

import base64
import json
import re
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import yaml

from .receiver import Receiver, Request

ACTIVE = ("pending", "running")
Answer = tuple[int, Any]


@dataclass
class Template:
    """The fields are named as in AWX, and have its defaults."""

    name: str
    playbook: str = "reconcile.yml"
    description: str = ""
    limit: str = ""
    ask_limit_on_launch: bool = False
    ask_variables_on_launch: bool = False
    allow_simultaneous: bool = False
    host_config_key: str = ""
    survey_enabled: bool = False
    survey_spec: dict[str, Any] = field(default_factory=dict)

    @property
    def questions(self) -> dict[str, dict[str, Any]]:
        return {each["variable"]: each for each in self.survey_spec["spec"]} if self.survey_enabled else {}

    def unanswered(self, variables: Mapping[str, Any]) -> list[str]:
        return [name for name, each in self.questions.items() if each["required"] and name not in variables]


@dataclass
class Job:
    id: int
    template: Template
    launch_type: str
    limit: str
    extra_vars: dict[str, Any]
    status: str = "pending"
    output: str = ""


class Awx(Receiver):
    token = "write-token"
    read_token = "read-token"
    username, password = "hosts", "pässword"
    organization = "Default"

    def __init__(
        self, *templates: Template, run: Callable[[Job], None] | None = None, prefix: str = "/api/v2", **listener: Any
    ) -> None:
        super().__init__(**listener)
        self.templates = list(templates)  # numbered from 1
        self.addresses: dict[str, str] = {}  # the inventory: host name to address
        self.jobs: list[Job] = []
        self.delay: float | None = 0  # seconds that a new job stays pending; None is for ever
        self.after_look: Callable[[], None] = lambda: None
        self._run = run
        self._prefix = prefix
        self._closing = threading.Event()
        self._workers: list[threading.Thread] = []

    def __exit__(self, *details: object) -> None:
        super().__exit__(*details)
        self._closing.set()
        for worker in self._workers:
            worker.join()

    def answer(self, request: Request) -> Answer:
        if not request.path.endswith("/"):
            return 301, None
        found = re.fullmatch(rf"{self._prefix}/(job_templates|jobs)/([^/]+)/(\w+)/", request.path)
        if not found:
            return 404, {"detail": "The requested resource could not be found."}
        collection, key, action = found.groups()
        if request.method == "POST" and request.headers["Content-Type"] != "application/json":
            return 415, {"detail": "Unsupported media type in request."}
        if action != "callback" and (refusal := self._authorize(request)):
            return refusal
        subject = self._template(key) if collection == "job_templates" else self.jobs[int(key) - 1]
        if subject is None:
            return 404, {"detail": "Not found."}
        return getattr(self, f"_{request.method.lower()}_{action}")(subject, request)

    def _authorize(self, request: Request) -> Answer | None:
        basic = base64.b64encode(f"{self.username}:{self.password}".encode()).decode()
        shown = request.headers["Authorization"]
        if shown == f"Bearer {self.read_token}":
            return None if request.method == "GET" else (403, {"detail": "You do not have permission."})
        if shown in (f"Bearer {self.token}", f"Basic {basic}"):
            return None
        return 401, {"detail": "Authentication credentials were not provided."}

    def _template(self, key: str) -> Template | None:
        for number, template in enumerate(self.templates, 1):
            if [unquote(part) for part in key.split("++")] in ([str(number)], [template.name, self.organization]):
                return template
        return None

    def _get_launch(self, template: Template, _: Request) -> Answer:
        flags = ("ask_limit_on_launch", "ask_variables_on_launch", "survey_enabled")
        body = {flag: getattr(template, flag) for flag in flags}
        body |= {"variables_needed_to_start": template.unanswered({}), "defaults": {"limit": template.limit}}
        self.after_look()
        return 200, body

    def _get_survey_spec(self, template: Template, _: Request) -> Answer:
        return 200, template.survey_spec

    def _post_launch(self, template: Template, request: Request) -> Answer:
        given, limit = request.json.get("extra_vars", {}), request.json.get("limit", template.limit)
        if missing := template.unanswered(given):
            return 400, {"variables_needed_to_start": [f"'{name}' value missing" for name in missing]}
        ignored = {key: value for key, value in request.json.items() if key not in ("limit", "extra_vars")}
        if limit != template.limit and not template.ask_limit_on_launch:
            ignored["limit"], limit = limit, template.limit
        taken = {k: v for k, v in given.items() if template.ask_variables_on_launch or k in template.questions}
        if taken != given:
            ignored["extra_vars"] = {key: given[key] for key in given.keys() - taken.keys()}
        job = self._create(template, "manual", limit, taken)
        return 201, {"id": job.id, "job": job.id, "status": "pending", "ignored_fields": ignored}

    def _post_callback(self, template: Template, request: Request) -> Answer:
        if not template.host_config_key or request.json.get("host_config_key") != template.host_config_key:
            return 403, {"detail": "You do not have permission to perform this action."}
        hosts = [name for name, address in self.addresses.items() if address == request.address]
        if len(hosts) != 1:
            return 400, {"msg": "Multiple hosts matched the request!" if hosts else "No matching host could be found!"}
        given = request.json.get("extra_vars")
        asks = template.ask_limit_on_launch or template.ask_variables_on_launch
        if (asks and given is None) or template.unanswered(given or {}):
            return 400, {"msg": "Cannot start automatically, user input required!"}
        if any(job.template is template and job.limit == hosts[0] and job.status in ACTIVE for job in self.jobs):
            return 400, {"msg": "Host callback job already pending."}
        given = given if template.ask_variables_on_launch else {}
        self._create(template, "callback", hosts[0], {k: v for k, v in given.items() if not k.startswith("ansible_")})
        return 201, None

    def _post_cancel(self, job: Job, _: Request) -> Answer:
        job.status = "canceled"
        return 202, None

    def _create(self, template: Template, launch_type: str, limit: str, variables: dict[str, Any]) -> Job:
        defaults = {name: each["default"] for name, each in template.questions.items() if each.get("default")}
        job = Job(len(self.jobs) + 1, template, launch_type, limit, defaults | variables)
        self.jobs.append(job)
        if self._run:
            self._workers.append(threading.Thread(target=self._schedule, args=(self._run, job, self.delay)))
            self._workers[-1].start()
        return job

    def _schedule(self, run: Callable[[Job], None], job: Job, delay: float | None) -> None:
        while not self._closing.wait(delay):
            earlier = [each for each in self.jobs[: job.id - 1] if each.template is job.template]
            if job.template.allow_simultaneous or not any(each.status in ACTIVE for each in earlier):
                if job.status == "pending":
                    job.status = "running"
                    run(job)
                return
            delay = 0.1


@dataclass(frozen=True)
class Runner:
    """Runs a job as AWX does: under ansible-runner, in a folder and a home that end with it."""

    project: Path
    inventory: Mapping[str, Any]
    environment: Mapping[str, str]

    def __call__(self, job: Job) -> None:
        with tempfile.TemporaryDirectory(prefix="awx") as folder:
            self._prepare(Path(folder), job)
            command = ["ansible-runner", "run", folder, "-p", job.template.playbook]
            done = subprocess.run(
                command + (["--limit", job.limit] if job.limit else []),
                env={**self.environment, "HOME": folder, "ANSIBLE_HOME": folder},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                timeout=240,
                check=False,
            )
        job.output = done.stdout + done.stderr
        job.status = "failed" if done.returncode else "successful"

    def _prepare(self, folder: Path, job: Job) -> None:
        shutil.copytree(self.project, folder / "project")
        (folder / "inventory").mkdir()
        (folder / "inventory/hosts.json").write_text(json.dumps(self.inventory, default=str))
        own = {"awx_job_id": job.id, "awx_job_launch_type": job.launch_type}
        given = [f"{k}: {'!unsafe ' * isinstance(v, str)}{json.dumps(v)}\n" for k, v in job.extra_vars.items()]
        (folder / "variables.yml").write_text(yaml.safe_dump(own) + "".join(given))
        (folder / "env").mkdir()
        (folder / "env/cmdline").write_text(f"-e @{folder}/variables.yml")
