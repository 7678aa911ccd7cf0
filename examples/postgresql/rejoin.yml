---
- name: Look for the mark of a standby
  ansible.builtin.stat:
    path: "{{ pg_data }}/standby.signal"
  register: pg_standby_signal

- name: Drop what the new primary never got, and follow it
  ansible.builtin.command:
    argv:
      - runuser
      - --user=postgres
      - --
      - /usr/lib/postgresql/{{ pg_version }}/bin/pg_rewind
      - --target-pgdata={{ pg_data }}
      - --config-file=/etc/postgresql/{{ pg_version }}/main/postgresql.conf
      - --source-server=host={{ hostgrace_active }} user=replicator dbname=postgres
      - --write-recovery-conf
    chdir: /
  changed_when: true
  when: not pg_standby_signal.stat.exists

- name: Start as a standby
  ansible.builtin.systemd_service:
    name: "{{ pg_unit }}"
    state: started

- name: Wait until it streams
  ansible.builtin.command: "{{ pg_query }} 'SELECT status FROM pg_stat_wal_receiver'"
  register: pg_receiver
  changed_when: false
  until: pg_receiver.stdout == 'streaming'
  retries: 30
  delay: 1
