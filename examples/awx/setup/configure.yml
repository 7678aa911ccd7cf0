---
# Needs the awx.awx collection, and CONTROLLER_HOST and CONTROLLER_OAUTH_TOKEN in the environment.
- name: Set AWX up for hostgrace
  hosts: localhost
  gather_facts: false
  vars_files: [objects.yml]
  vars:
    organization: Default
    inventory: Fleet  # these two exist already
    credentials: [Fleet SSH]
    project_url: https://git.example.org/ops/hostgrace-awx.git
    image: registry.example.org/hostgrace-ee
    callback_key: "{{ lookup('ansible.builtin.env', 'HOSTGRACE_CALLBACK_KEY') }}"  # with none, the key stays as it is
  tasks:
    - name: Register the execution environment
      awx.awx.execution_environment:
        name: hostgrace
        organization: "{{ organization }}"
        image: "{{ image }}"
        pull: missing

    - name: Create the project
      awx.awx.project:
        name: hostgrace
        organization: "{{ organization }}"
        scm_type: git
        scm_url: "{{ project_url }}"
        scm_update_on_launch: false  # a job would wait for the update
        default_environment: hostgrace
        wait: true

    - name: Create the credential types
      awx.awx.credential_type:
        name: "{{ item.name }}"
        kind: cloud
        inputs: "{{ item.inputs }}"
        injectors: "{{ item.injectors }}"
      loop: "{{ credential_types }}"
      loop_control:
        label: "{{ item.name }}"

    - name: Create the job templates
      awx.awx.job_template:
        name: "{{ item }}"
        description: "{{ template.description }}"
        organization: "{{ organization }}"
        project: hostgrace
        playbook: "{{ template.playbook }}"
        inventory: "{{ inventory }}"
        credentials: "{{ credentials }}"
        ask_limit_on_launch: "{{ template.ask_limit_on_launch | default(false) }}"
        ask_variables_on_launch: false
        allow_simultaneous: "{{ template.allow_simultaneous | default(false) }}"
        survey_enabled: "{{ template.survey_enabled | default(false) }}"
        survey_spec: "{{ template.survey_spec | default(omit) }}"
      vars:
        template: "{{ job_templates | selectattr('name', 'eq', item) | first }}"
      loop: "{{ job_templates | map(attribute='name') }}"  # an error shows the item, so that holds no key

    - name: Set the callback keys
      awx.awx.job_template:
        name: "{{ item.name }}"
        organization: "{{ organization }}"
        host_config_key: "{{ item.host_config_key }}"
      loop: "{{ job_templates | selectattr('host_config_key', 'defined') }}"
      when: item.host_config_key | length > 0
      no_log: true

    - name: Create the schedules
      awx.awx.schedule:
        name: "{{ item.name }}"
        organization: "{{ organization }}"
        unified_job_template: "{{ item.unified_job_template }}"
        rrule: "{{ item.rrule }}"
      loop: "{{ schedules }}"
