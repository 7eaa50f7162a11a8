# For `promtool test rules`, beside the chart's rules as rules.yaml.
rule_files: [rules.yaml]
tests:
- name: a fence fires once it has lasted, and a change of leader does not restart the wait
  interval: 1m
  input_series:
  - {series: 'taskworker_fenced_workers{pod="a"}', values: 0 2x5 stale}
  - {series: 'taskworker_fenced_workers{pod="b"}', values: _x8 2x5 0x10}
  alert_rule_test:
  - {alertname: TaskWorkerFenced, eval_time: 9m}
  - alertname: TaskWorkerFenced
    eval_time: 12m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: operator}
      exp_annotations:
        summary: A worker cannot be proven gone, so its GPUs and its owner stay fenced.
        description: "Fenced workers: 2. List them with: kubectl taskworker unsettled -A"
  - {alertname: TaskWorkerFenced, eval_time: 18m}

- name: a GPU fires if it stays unhealthy, and one that is merely allocated does not
  interval: 1m
  input_series:
  - {series: 'taskworker_gpus{state="unhealthy"}', values: 0 1 0x5 1x10}
  - {series: 'taskworker_gpus{state="allocated"}', values: 8x20}
  alert_rule_test:
  - {alertname: TaskWorkerGPUUnhealthy, eval_time: 7m}
  - alertname: TaskWorkerGPUUnhealthy
    eval_time: 14m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: operator}
      exp_annotations:
        summary: A GPU has a fatal Xid, memory rows to remap or a stray process, and is not granted.
        description: "Unhealthy GPUs: 1. See which and why with: kubectl taskworker top -A"

- name: a failover is quiet, but standbys alone are not
  interval: 1m
  input_series:
  - {series: 'taskworker_leader{pod="a"}', values: 1x5 0x30}
  - {series: 'taskworker_leader{pod="b"}', values: 0x7 1x6 0x20}
  alert_rule_test:
  - {alertname: TaskWorkerNoLeader, eval_time: 7m}
  - {alertname: TaskWorkerNoLeader, eval_time: 14m}
  - alertname: TaskWorkerNoLeader
    eval_time: 21m
    exp_alerts: &no-leader
    - exp_labels: {severity: critical, namespace: operator}
      exp_annotations:
        summary: No controller leads, so no task starts or settles.
        description: "Running workers go on. See: kubectl -n operator logs deployment/taskworker-controller"

- name: with no replica at all there is no leader
  alert_rule_test:
  - {alertname: TaskWorkerNoLeader, eval_time: 6m, exp_alerts: *no-leader}

- name: a long queue fires, unless admission is paused
  interval: 1m
  input_series:
  - {series: 'taskworker_queue_oldest_seconds{pod="a"}', values: 0+60x60}
  - {series: 'taskworker_admission_paused{pod="a"}', values: 0x44 1x15}
  alert_rule_test:
  - {alertname: TaskWorkerQueueLong, eval_time: 34m}
  - alertname: TaskWorkerQueueLong
    eval_time: 40m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: operator}
      exp_annotations:
        summary: A task has been queued for a long time.
        description: "The oldest has waited 40m 0s. See why with: kubectl taskworker top -A"
  - {alertname: TaskWorkerQueueLong, eval_time: 50m}
