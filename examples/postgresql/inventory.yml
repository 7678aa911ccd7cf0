---
db:
  hosts:
    db1:
    db2:
