---
collections:
  - name: https://git.example.org/hostgrace/cloud.git  # your copy of this repository
    type: git
