---
# ansible-builder build --tag registry.example.org/hostgrace-ee
version: 3
images:
  base_image:
    name: quay.io/centos/centos:stream9
dependencies:
  python_interpreter:
    package_system: python3.11
    python_path: /usr/bin/python3.11
  ansible_core:
    package_pip: ansible-core>=2.16
  ansible_runner:
    package_pip: ansible-runner
  galaxy: collections/requirements.yml  # the collection names its own Python packages
  system:
    - openssh-clients [platform:rpm]
additional_build_steps:
  prepend_galaxy:  # the collection comes from git, and is installed before the system packages are
    - RUN $PKGMGR install -y git-core
