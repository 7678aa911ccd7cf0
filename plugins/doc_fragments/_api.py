# Copyright (c) The hostgrace maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

"""The options of every module that calls a cloud's API. Private to this collection."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
requirements:
  - Python 3.9 or later, with C(requests)
  - C(google-auth) for Compute Engine's key files and default credentials
  - C(PyJWT[crypto]) for Yandex Cloud's key files
options:
  provider:
    description: The cloud, V(gce) or V(yandex).
    type: str
    required: true
  project:
    description:
      - The project on Compute Engine; by default E(GCP_PROJECT) or E(GOOGLE_CLOUD_PROJECT).
      - The folder on Yandex Cloud, which a VM named by its id does not need; by default E(YC_FOLDER_ID).
    type: str
    aliases: [folder_id]
  zone:
    description:
      - Limits a listing to one zone.
      - On Compute Engine also the VM's zone. Without it, the VM is searched for in the whole project.
    type: str
  api_endpoint:
    description:
      - An address like V(https://host:port) that stands for every API host, the token exchange included.
      - With it, default credentials and the VM's own account are used only if O(auth_kind) asks for them.
    type: str
  timeout:
    description: How long the task may take in all, with its retries and its wait for the operation.
    type: str
    default: 5m
  auth_kind:
    description:
      - V(accesstoken), V(serviceaccount), V(machineaccount) for the account of the VM that runs the module, or
        V(application) for Google's default credentials. On Compute Engine, by default E(GCP_AUTH_KIND).
      - If left out, Compute Engine uses a token, else a key, else Google's default credentials.
        Yandex Cloud uses a key, else a token, else the VM's account.
    type: str
  access_token:
    description: An OAuth 2 access token or an IAM token; by default E(GCP_ACCESS_TOKEN) or E(YC_TOKEN).
    type: str
  service_account_file:
    description:
      - The path of a service account's JSON key, or the key itself.
      - By default E(GCP_SERVICE_ACCOUNT_FILE) or E(YC_SERVICE_ACCOUNT_KEY_FILE).
    type: raw
  service_account_contents:
    description: A service account's JSON key. On Compute Engine, by default E(GCP_SERVICE_ACCOUNT_CONTENTS).
    type: raw
  service_account_email:
    description: On Compute Engine, which of the VM's accounts to use; by default E(GCP_SERVICE_ACCOUNT_EMAIL).
    type: str
  scopes:
    description: On Compute Engine, the OAuth scopes to ask for; by default E(GCP_SCOPES), else the C(compute) scope.
    type: list
    elements: str
attributes:
  action_group:
    description: Takes the C(module_defaults) of C(group/hostgrace.cloud.api).
    support: full
    membership: [hostgrace.cloud.api]
notes:
  - The module needs only the cloud's API, so it is usually delegated to C(localhost).
  - Choices ignore letter case. Durations are written like V(45), V(45s), V(2m) or V(1h30m).
  - Tested against simulated APIs that follow the makers' definitions, never against a real cloud.
"""
