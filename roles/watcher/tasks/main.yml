---
- name: Install the watcher
  hostgrace.cloud.install:
    parts: [watcher]
