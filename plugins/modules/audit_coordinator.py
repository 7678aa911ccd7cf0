#!/usr/bin/python
# Copyright (c) The hostgrace maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: audit_coordinator
short_description: Check that a pool's record can be read
description:
  - A step of the playbook C(audit). Delegate it to the coordinator that M(hostgrace.cloud.audit_host) has named
    in C(__hostgrace_audit).
author: The hostgrace maintainers (@hostgrace)
extends_documentation_fragment: [hostgrace.cloud._attributes.read_only]
"""

EXAMPLES = r"""
- name: Read the pool's record
  hostgrace.cloud.audit_coordinator:
  delegate_to: "{{ __hostgrace_audit.coordinator.host }}"
"""

RETURN = r"""
error:
  description: Why the record cannot be read. Empty if it can.
  returned: success
  type: str
"""
