{{- $values := include "taskworker.values" . | fromYaml }}
{{- if $values.alerts.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: taskworker
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "taskworker.labelsWith" (list . $values.alerts.labels) | nindent 4 }}
spec:
  groups:
  - name: taskworker
    # Only the leader reports tasks, so max() and a window keep an alert going through a failover.
    rules:
    - alert: TaskWorkerFenced
      expr: max(max_over_time(taskworker_fenced_workers[2m])) > 0
      for: 10m
      labels: {severity: warning, namespace: {{ quote .Release.Namespace }}}
      annotations:
        summary: A worker cannot be proven gone, so its GPUs and its owner stay fenced.
        description: 'Fenced workers: {{ "{{ $value }}" }}. List them with: kubectl taskworker unsettled -A'
    - alert: TaskWorkerGPUUnhealthy
      expr: max(max_over_time(taskworker_gpus{state="unhealthy"}[2m])) > 0
      for: 5m
      labels: {severity: warning, namespace: {{ quote .Release.Namespace }}}
      annotations:
        summary: A GPU has a fatal Xid, memory rows to remap or a stray process, and is not granted.
        description: 'Unhealthy GPUs: {{ "{{ $value }}" }}. See which and why with: kubectl taskworker top -A'
    - alert: TaskWorkerNoLeader
      expr: absent(taskworker_leader == 1)
      for: 5m
      labels: {severity: critical, namespace: {{ quote .Release.Namespace }}}
      annotations:
        summary: No controller leads, so no task starts or settles.
        description: 'Running workers go on. See: kubectl -n {{ .Release.Namespace }} logs deployment/taskworker-controller'
    - alert: TaskWorkerQueueLong
      expr: >-
        max(max_over_time(taskworker_queue_oldest_seconds[2m])) > {{ int64 $values.alerts.queueSeconds }}
        unless max(taskworker_admission_paused) == 1
      for: 5m
      labels: {severity: warning, namespace: {{ quote .Release.Namespace }}}
      annotations:
        summary: A task has been queued for a long time.
        description: 'The oldest has waited {{ "{{ $value | humanizeDuration }}" }}. See why with: kubectl taskworker top -A'
{{- end }}
