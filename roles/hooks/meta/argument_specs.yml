---
# The types are raw because the install action reads these values, and takes more spellings than Ansible's types do.
argument_specs:
  main:
    short_description: Install a set of hooks
    description:
      - Installs the agent and one set of hooks, for the watcher and the shutdown unit to run.
    options:
      hostgrace_hooks:
        type: raw
        description: The hooks. Each has a C(name), and C(run), C(script) or a ready-made step. One taken off the list leaves the host.
      hostgrace_hooks_set:
        type: raw
        default: default
        description: The name of the list that O(hostgrace_hooks) replaces. Hooks of other sets stay.
      hostgrace_prefix:
        type: raw
        description: A folder to install under, in place of C(/). With it, no root is needed.
      hostgrace_manage_services:
        type: raw
        description: Whether to enable, start and reload the units. True unless O(hostgrace_prefix) is set.
