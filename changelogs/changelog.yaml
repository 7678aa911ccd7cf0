---
ancestor: null
releases:
  0.1.0:
    release_date: "2027-01-04"
    changes:
      release_summary: >-
        The first release. It carries VMs on Compute Engine, Yandex Cloud, EC2 and Azure through host maintenance and
        preemption, with hooks on the host and a drain from the controller. It has not yet run on a real cloud.
