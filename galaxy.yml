---
namespace: hostgrace
name: cloud
version: 0.1.0
readme: README.md
description: Carry cloud VMs through host maintenance and preemption.
authors:
  - The hostgrace maintainers
license:
  - GPL-3.0-or-later
tags: [cloud, infrastructure, linux, eda, maintenance, preemption, gce, yandex, aws, azure]
repository: https://git.example.org/hostgrace/cloud
documentation: https://git.example.org/hostgrace/cloud/docs
issues: https://git.example.org/hostgrace/cloud/issues
build_ignore:
  - ".*"
  - "*.tar.gz"
  - "*/__pycache__"
  - Makefile
  - build
  - pyproject.toml
  - tests
