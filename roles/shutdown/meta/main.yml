---
galaxy_info:
  author: The hostgrace maintainers
  description: Install the unit that runs hooks at power-off
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
