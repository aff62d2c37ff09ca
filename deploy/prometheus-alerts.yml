# Alerts on pgmoat's admin port. PgmoatDown expects the scrape job to be named pgmoat.
groups:
  - name: pgmoat
    rules:
      - alert: PgmoatDown
        expr: up{job="pgmoat"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer, so its clients cannot reach the database."
      - alert: PgmoatCannotReachDatabase
        expr: increase(pgmoat_events_total{action="connection-failed"}[2m]) > 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "Connections keep failing. The connection-failed events give the cause."
      - alert: PgmoatBlockedInjection
        expr: increase(pgmoat_events_total{action="query-blocked", rule="injection"}[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "A statement was blocked as SQL injection: find the flaw, or allow the shape."
      - alert: PgmoatReloadFailed
        expr: pgmoat_last_reload_successful == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The files on disk were refused. Older ones are in force, and a restart may fail."
      - alert: PgmoatDroppingEvents
        expr: increase(pgmoat_events_dropped_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "The event log is full or too slow."
      - alert: PgmoatNearConnectionLimit
        expr: pgmoat_connections / pgmoat_connections_limit > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "More than 80% of limits.connections is in use."
      - alert: PgmoatThrottleQueue
        expr: pgmoat_throttle_waiting > 0
        for: 10m
        labels: {severity: info}
        annotations:
          summary: "Rule {{ $labels.rule }} has had a queue for ten minutes."
