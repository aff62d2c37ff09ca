# Every key of the first release, but for those that name a secret's file.
version: 1
listen: 127.0.0.1:6543
upstream: postgres://db.example:5432?sslmode=verify-full&sslrootcert=system
admin: 127.0.0.1:9543
admin_hosts: [pgmoat.example]
allow_plaintext: true
allow_passwordless: false
proxy_protocol: {from: [10.0.3.0/24]}
shutdown_timeout: 10s
state: state
baseline: baseline.yaml
model: detector/form.model
second_opinion: {enabled: true, model: detector/own.network}
timing: {probe: true, probe_timeout: 500ms, model: timing.model}
fleet: {url: 'postgres://locks@db.example/postgres'}
events: {output: stdout, format: ocsf, tags: [controller], raw_text: false}
behaviour: {alerts: [rate, syntax_errors, suspicious, new_address, unusual_hour, repeats], learning: 2h}
limits:
  connections: 500
  connections_per_address: 100
  logins: 8
  login_timeout: 30s
  statement_size: 16MiB
  buffered_bytes: 256MiB
  prepared_statements: 1000
  statement_cache: 8MiB
  history: 4MiB
mode: enforce
exempt: {user: [dba], database: [ops], address: [10.1.0.0/16]}
search_path: [public, shop]
refuse_connections:
  - {name: office, when: {user: [dba]}, unless: {address: [10.1.0.0/16]}, mode: monitor, enabled: true}
rules:
  - name: injection
    when: {min_injection_score: 0.9}
    unless: [{user: [analyst]}, {shape: [5f0c9a41d27be833c6a1f09e7d24b5c8]}]
  - {name: toxic, enabled: false}
  - name: reports
    when: {database: [shop], min_predicted_time: 2s}
    action: throttle
    concurrency: 2
    rate: 10/s
    budget: 30s/m
    per: user
    max_wait: 10s
    timeout: 5m
  - {name: plans, when: {min_plan_cost: 1000000, min_plan_rows: 100000}, action: throttle, concurrency: 1, fleet: true}
  - {name: unknown, when: {user: [shop, etl], known: false}, action: block}
  - {name: batches, when: {multiple_statements: true, address: [10.2.0.0/16]}, action: log}
  - {name: blind, when: {statement: [update, delete], missing_where: true}, action: block}
  - {name: names, when: {table: [cards], schema: [hr], function: ['pg_read_*']}, action: block, mode: monitor}
  - {name: audit, when: {writes_table: [audit_log]}, unless: {statement: [insert, transaction]}, action: block}
  - {name: conduct, when: {min_rate_ratio: 10, min_syntax_errors: 5, min_suspicious: 3, new_address: true, unusual_hour: true}, action: log}
  - {name: repeats, when: {min_repeats: 3, value_above: {column: transfers.amount, limit: 5000}}, action: log}
