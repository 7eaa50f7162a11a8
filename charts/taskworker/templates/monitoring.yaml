{{- $values := include "taskworker.values" . | fromYaml }}
{{- if $values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: taskworker
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "taskworker.labelsWith" (list . $values.serviceMonitor.labels) | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "taskworker.selector" . | nindent 6 }}
  endpoints:
  - {port: http, path: /metrics, interval: {{ $values.serviceMonitor.interval }}}
{{- end }}
{{- if $values.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: taskworker-dashboard
  namespace: {{ quote .Release.Namespace }}
  {{- $labels := merge ($values.dashboard.labels | default dict) (dict "grafana_dashboard" "1") }}
  labels: {{- include "taskworker.labelsWith" (list . $labels) | nindent 4 }}
data:
  taskworker.json: {{ .Files.Get "dashboards/taskworker.json" | toJson }}
{{- end }}
