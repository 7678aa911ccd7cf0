---
galaxy_info:
  author: The hostgrace maintainers
  description: Install a set of hooks
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
allow_duplicates: true
