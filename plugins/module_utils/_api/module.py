"""What the API modules share as Ansible modules: their common options, and how they run and fail."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from .._core.errors import HostgraceError
from .model import Json

if TYPE_CHECKING:
    from ansible.module_utils.basic import AnsibleModule

PUBLIC_IN_KEY = ("type", "project_id", "universe_domain")


def argument_spec(**own: Json) -> Json:
    return {
        "provider": {"type": "str", "required": True},
        "project": {"type": "str", "aliases": ["folder_id"]},
        "zone": {"type": "str"},
        "api_endpoint": {"type": "str"},
        "timeout": {"type": "str", "default": "5m"},
        "auth_kind": {"type": "str"},
        "access_token": {"type": "str", "no_log": True},
        # Either may hold the key itself. They are raw because Ansible doesn't mask a value that it has converted.
        "service_account_file": {"type": "raw", "no_log": True},
        "service_account_contents": {"type": "raw", "no_log": True},
        "service_account_email": {"type": "str"},
        "scopes": {"type": "list", "elements": "str"},
        **own,
    }


def execute(module: AnsibleModule, run: Callable[[Mapping[str, Any], bool], Json]) -> None:
    _unmask_public_parts(module)
    try:
        result = run(module.params, module.check_mode)
    except HostgraceError as error:
        module.fail_json(msg=str(error))
    for warning in result.pop("warnings", []):
        module.warn(warning)
    module.exit_json(**result)


def _unmask_public_parts(module: AnsibleModule) -> None:
    """Ansible masks each value of a key given as a mapping, and so would garble every name with the project in it."""
    for key in (module.params["service_account_file"], module.params["service_account_contents"]):
        if isinstance(key, Mapping):
            module.no_log_values -= {str(key.get(name)) for name in PUBLIC_IN_KEY}
