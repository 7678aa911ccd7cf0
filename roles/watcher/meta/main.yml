---
galaxy_info:
  author: The hostgrace maintainers
  description: Install the service that watches for cloud maintenance
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
