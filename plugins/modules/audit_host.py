#!/usr/bin/python
# Copyright (c) The hostgrace maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: audit_host
short_description: Find out whether a host is protected
description:
  - The first step of the playbook C(audit). It takes its settings from the host's C(hostgrace_*) variables.
  - Asks the host and, given credentials, its cloud's API. A host or an API that fails is a finding, not a failure.
author: The hostgrace maintainers (@hostgrace)
extends_documentation_fragment: [hostgrace.cloud._attributes.read_only]
"""

EXAMPLES = r"""
- name: Audit this host
  hostgrace.cloud.audit_host:
  become: true
  register: audit
"""

RETURN = r"""
record:
  description: The host's entry in the audit's JSON file, with C(verdict), C(findings) and C(upcoming).
  returned: success
  type: dict
pool:
  description: The host's drain pool, going by the inventory.
  returned: for a member of a pool
  type: str
coordinator:
  description: The host that keeps the pool's record, and where.
  returned: for the first audited member of a pool
  type: dict
pool_finding:
  description: Why the drain would refuse the pool's settings.
  returned: if it would
  type: dict
"""
