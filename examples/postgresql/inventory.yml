---
db:
  hosts:
    db1:
    db2:
all:
  hosts:
    admin:
