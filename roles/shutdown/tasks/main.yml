---
- name: Install the shutdown unit
  hostgrace.cloud.install:
    parts: [shutdown]
