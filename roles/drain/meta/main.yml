---
galaxy_info:
  author: The hostgrace maintainers
  description: Take hosts out of their balancers, move an active role, and put them back
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
