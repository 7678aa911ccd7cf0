---
- name: Install the hooks
  hostgrace.cloud.install:
    parts: [hooks]
