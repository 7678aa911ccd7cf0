---
pg_version: 15
pg_data: /var/lib/postgresql/{{ pg_version }}/main
pg_unit: postgresql@{{ pg_version }}-main.service
pg_query: runuser -u postgres -- psql -X --no-align --tuples-only --command

hostgrace_drain_pool: db
hostgrace_drain_coordinator: admin  # any host outside the pool; it keeps the record of which is the primary
hostgrace_failover:
  # Stopping the unit is the demotion. A clean stop waits until the standby has all of the log.
  unit: "{{ pg_unit }}"
  # The unit starts only on the host that holds the role, or where this file makes it a standby.
  standby_file: "{{ pg_data }}/standby.signal"
  # A standby is ready if it follows the primary, or if no primary is left to follow.
  ready:
    run: |
      set -e
      test "$({{ pg_query }} 'SELECT pg_is_in_recovery()')" = t
      test "$({{ pg_query }} 'SELECT status FROM pg_stat_wal_receiver')" = streaming ||
        ! pg_isready --host "$HOSTGRACE_ACTIVE"
  # pg_rewind sees the new timeline only after a checkpoint.
  promote:
    run: "{{ pg_query }} 'SELECT pg_promote() WHERE pg_is_in_recovery()' --command CHECKPOINT"
  verify:
    run: test "$({{ pg_query }} 'SELECT pg_is_in_recovery()')" = f
  rejoin: rejoin.yml
  timeout: 2m
