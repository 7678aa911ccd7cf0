# Copyright (c) The hostgrace maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

"""The attributes of every module. A module states only where it differs. Private to this collection."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
attributes:
  check_mode:
    description: Can predict changes without making them.
    support: full
  diff_mode:
    description: Can show what it changes.
    support: full
  idempotent:
    description: A second run with the same input changes nothing.
    support: full
"""

    READ_ONLY = r"""
attributes:
  check_mode:
    description: Can predict changes without making them.
    support: full
    details: It only reads.
  diff_mode:
    description: Can show what it changes.
    support: N/A
    details: It only reads.
  idempotent:
    description: A second run with the same input changes nothing.
    support: full
"""
