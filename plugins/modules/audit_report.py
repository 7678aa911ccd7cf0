#!/usr/bin/python
# Copyright (c) The hostgrace maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: audit_report
short_description: Report on the audited hosts as a table, JSON and a web page
description:
  - A step of the playbook C(audit). It reads what M(hostgrace.cloud.audit_host) registered as C(__hostgrace_audit).
  - Writes to C(hostgrace_audit_folder) on the controller, and sets the job's statistic C(hostgrace_audit).
author: The hostgrace maintainers (@hostgrace)
extends_documentation_fragment: [hostgrace.cloud._attributes]
attributes:
  check_mode:
    details: It writes no files.
  diff_mode:
    support: none
"""

EXAMPLES = r"""
- name: Write the report
  hostgrace.cloud.audit_report:
  run_once: true
"""

RETURN = r"""
table:
  description: The report as lines of text.
  returned: success
  type: list
  elements: str
files:
  description: The paths that were written.
  returned: success
  type: list
  elements: str
failure:
  description: Why the job should fail, going by C(hostgrace_audit_fail_on). Empty if it should not.
  returned: success
  type: str
"""
