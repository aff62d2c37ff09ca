# The built-in rules apply too: they are what blocks the injection.
events: {format: text}
rules:
  - name: slow-reports
    when: {min_predicted_time: 500ms}
    action: throttle
    concurrency: 1
    max_wait: 30s
