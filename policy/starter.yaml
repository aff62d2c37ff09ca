# A pgmoat policy. As written it acts as the default policy does.
# Check it with `pgmoat policy validate FILE`, and try it on yesterday's log
# with `pgmoat check --policy FILE LOG`. docs/policy.md describes every key.
version: 1

listen: 127.0.0.1:6543
upstream: 127.0.0.1:5432

# The console, metrics and health checks. Off loopback they need a token.
#admin: 127.0.0.1:9543
#admin_token_file: admin.token
# Whoever holds this other token can cancel statements and close sessions.
#control_token_file: control.token

# The certificate that clients see. A listener off loopback needs one.
#tls: {cert: server.crt, key: server.key}

# The security log: stdout, syslog or a file.
#events: {output: events.jsonl}

# monitor logs what would be done and stops nothing. Start with it in production.
mode: enforce

# pgmoat learns each role's usual statements, and blocks input that breaks out of them.
#profile: {enabled: false}

# Shapes that each role is known to send, from `pgmoat learn` or `serve --learn`.
#baseline: baseline.yaml

# A neural network rereads the few statements on which the forest is unsure.
#second_opinion: {enabled: true}

# Logged, never stopped. Takes user, database and address.
#exempt: {user: [dba]}

# Every rule is tried, and the strongest action wins: block, throttle, log.
rules:
  # These three are built in. Naming one changes only the keys given, and
  # `enabled: false` turns it off.
  - name: injection
    when: {min_injection_score: 0.8}
    action: block
  - name: suspicious
    when: {min_injection_score: 0.5}
    action: log
  - name: toxic
    when: {min_predicted_time: 5s}
    action: log

  # Two slow statements at a time, and none for more than five minutes.
  #- name: slow-reports
  #  when: {user: [reporting], min_predicted_time: 2s}
  #  action: throttle
  #  concurrency: 2
  #  max_wait: 30s
  #  timeout: 5m

  # What one of an analyst's statements may return.
  #- name: analyst-limits
  #  when: {user: [analyst]}
  #  max_rows: 10000
  #  max_bytes: 20MB

  # No UPDATE or DELETE without a WHERE.
  #- name: no-blind-writes
  #  when: {user: [shop], statement: [update, delete], missing_where: true}
  #  action: block

  # A transfer of more than 5,000, whether its amount is a literal or bound.
  #- name: large-transfers
  #  when: {value_above: {column: transfers.amount, limit: 5000}}
  #  action: log

  # The application may send only what the baseline holds. Watch it first.
  #- name: only-known-shapes
  #  when: {user: [app], known: false}
  #  action: block
  #  mode: monitor

# pg_hba.conf sees only pgmoat's address, so rules on clients' addresses go here.
#refuse_connections:
#  - name: dba-from-the-office
#    when: {user: [dba]}
#    unless: {address: [10.1.0.0/16]}
