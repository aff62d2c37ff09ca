# The built-in rules apply too: they are what blocks the injection.
events: {format: text}
rules:
  - name: slow-reports
    when: {min_predicted_time: 500ms}
    action: throttle
    concurrency: 1
    max_wait: 30s
  - name: large-transfers
    when: {value_above: {column: transfers.amount, limit: 5000}}
    action: log
  - name: repeated-transfers
    when: {user: [bank], min_repeats: 3}
    action: log
