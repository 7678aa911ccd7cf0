---
# What configure.yml creates. The keys are the options of the awx.awx modules.
credential_types:
  - name: hostgrace Yandex Cloud
    inputs:
      fields:
        - {id: folder_id, label: Folder ID, type: string}
        - {id: key, label: Service account key (JSON), type: string, secret: true, multiline: true}
      required: [folder_id, key]
    injectors:
      file:
        template: !unsafe "{{ key }}"
      env:
        YC_FOLDER_ID: !unsafe "{{ folder_id }}"
        YC_SERVICE_ACCOUNT_KEY_FILE: !unsafe "{{ tower.filename }}"

  - name: hostgrace Compute Engine
    inputs:
      fields:
        - {id: project, label: Project ID, type: string}
        - {id: key, label: Service account key (JSON), type: string, secret: true, multiline: true}
      required: [project, key]
    injectors:
      file:
        template: !unsafe "{{ key }}"
      env:
        GCP_PROJECT: !unsafe "{{ project }}"
        GCP_AUTH_KIND: serviceaccount
        GCP_SERVICE_ACCOUNT_FILE: !unsafe "{{ tower.filename }}"

  - name: hostgrace notify
    inputs:
      fields:
        - {id: secret, label: Host config key or token for hostgrace_notify, type: string, secret: true}
      required: [secret]
    injectors:
      extra_vars:
        notify_secret: !unsafe "{{ secret }}"

job_templates:
  - name: hostgrace reconcile
    description: Started by hosts and by the schedule. Drains what is due and restores what is back.
    playbook: reconcile.yml
    ask_limit_on_launch: true
    allow_simultaneous: true  # or one host's job would wait for another's
    host_config_key: "{{ callback_key }}"
    # The survey lets one variable in. With a prompt for variables, any host could run code with the job's credentials.
    survey_enabled: true
    survey_spec:
      name: ""
      description: ""
      spec:
        - {variable: hostgrace_event_host, question_name: Host that reported an event, type: text, required: false}

  - name: hostgrace drain
    description: Take hosts out of service.
    playbook: drain.yml
    allow_simultaneous: true
    survey_enabled: true
    survey_spec:
      name: ""
      description: ""
      spec:
        - {variable: hostgrace_drain_hosts, question_name: Hosts to drain, type: text, required: true}

  - name: hostgrace restore
    description: Put drained hosts back in service.
    playbook: restore.yml
    allow_simultaneous: true
    survey_enabled: true
    survey_spec:
      name: ""
      description: ""
      spec:
        - {variable: hostgrace_drain_hosts, question_name: Hosts to restore, type: text, required: true}

  - name: hostgrace drill
    description: Rehearse an event.
    playbook: drill.yml
    survey_enabled: true
    survey_spec:
      name: ""
      description: ""
      spec:
        - {variable: hostgrace_target, question_name: Hosts to drill, type: text, required: true}

  - name: hostgrace protect
    description: Install or update the agent.
    playbook: protect.yml
    ask_limit_on_launch: true

  - name: hostgrace audit
    description: Report what would go wrong in an event.
    playbook: audit.yml
    ask_limit_on_launch: true

schedules:
  - name: hostgrace reconcile every 5 minutes
    unified_job_template: hostgrace reconcile
    rrule: DTSTART:20270101T000000Z RRULE:FREQ=MINUTELY;INTERVAL=5
