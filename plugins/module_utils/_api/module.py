"""What the API modules share as Ansible modules: their common options, and how they run and fail."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from ansible.module_utils.basic import missing_required_lib

from .._core.errors import HostgraceError
from .model import Json

if TYPE_CHECKING:
    from ansible.module_utils.basic import AnsibleModule

PACKAGES = {"google": "google-auth", "jwt": "PyJWT[crypto]", "cryptography": "PyJWT[crypto]"}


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
    try:
        result = run(module.params, module.check_mode)
    except HostgraceError as error:
        module.fail_json(msg=str(error))
    except ImportError as error:
        library = str(error.name).partition(".")[0]
        module.fail_json(msg=missing_required_lib(PACKAGES.get(library, library)))
    for warning in result.pop("warnings", []):
        module.warn(warning)
    module.exit_json(**result)
