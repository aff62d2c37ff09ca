title: SQL injection seen by pgmoat
id: 6f1d0c52-8a47-4e0b-9c3e-2b7a5d94e1f8
status: stable
description: >-
  pgmoat blocked a statement as SQL injection, or would have in enforce mode.
  The statement came from the application, so the application has a flaw that
  is still there. trace.id leads to the web request.
author: The pgmoat project
date: 2027-01-02
tags:
  - attack.initial-access
  - attack.t1190
logsource:
  product: pgmoat
  definition: pgmoat's events in ECS, which is the default format.
detection:
  injection:
    event.dataset: pgmoat.firewall
    threat.technique.id: T1190
  stopped_blocked:
    event.action: query-blocked
  stopped_in_monitor_mode:
    pgmoat.would: block
  condition: injection and 1 of stopped_*
fields:
  - user.name
  - source.ip
  - db.query.text
  - pgmoat.span
  - trace.id
falsepositives:
  - An application that builds an always-true OR. pgmoat.allow holds the policy line that permits it.
level: high
