{{- $values := include "taskworker.values" . | fromYaml -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: taskworker-controller
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "taskworker.labels" . | nindent 4 }}
spec:
  replicas: {{ int $values.replicas }}
  strategy:
    # All at once, so that the Lease seldom passes to a replica that is about to stop.
    rollingUpdate: {maxUnavailable: 0, maxSurge: 100%}
  selector:
    matchLabels: {{- include "taskworker.replicaSelector" . | nindent 6 }}
  template:
    metadata:
      {{- $labels := merge (include "taskworker.replicaSelector" . | fromYaml) ($values.podLabels | default dict) }}
      labels: {{- include "taskworker.labelsWith" (list . $labels) | nindent 8 }}
      {{- with $values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- include "taskworker.pod" $values | nindent 6 }}
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        matchLabelKeys: [pod-template-hash]
        labelSelector:
          matchLabels: {{- include "taskworker.selector" . | nindent 12 }}
      containers:
      - name: controller
        {{- include "taskworker.container" $values | nindent 8 }}
        args:
        - --listen=:8080
        - --admission={{ $values.admission }}
        - --gpu-resource={{ $values.gpuResource }}
        - {{ printf "--runner-image=%s" ($values.runnerImage | default (include "taskworker.image" $values)) | quote }}
        - --lease-namespace={{ include "taskworker.leaseNamespace" . }}
        - --lease-duration={{ int $values.leaseSeconds }}
        - --max-grace-seconds={{ int $values.maxGraceSeconds }}
        - --max-reservation-seconds={{ int $values.maxReservationSeconds }}
        - --min-run-seconds={{ int $values.minRunSeconds }}
        - --log-level={{ $values.log.level }}
        - --log-format={{ $values.log.format }}
        {{- if include "taskworker.helmInstalls" . }}
        - --agent-namespace={{ .Release.Namespace }}
        {{- end }}
        {{- with $values.site }}
        {{- /* The kubelet would expand $(NAME). */}}
        - {{ printf "--site=%s" . | replace "$" "$$" | quote }}
        {{- end }}
        {{- if $values.attest.deletedNodes }}
        - --attest-deleted-nodes
        {{- end }}
        {{- if $values.attest.outOfService }}
        - --attest-out-of-service
        {{- end }}
        {{- if $values.pauseAdmission }}
        - --pause-admission
        {{- end }}
        ports:
        - {name: http, containerPort: 8080}
        # The event loop turns. An API server outage does not fail this.
        livenessProbe:
          httpGet: {path: /healthz, port: http}
          periodSeconds: 10
          timeoutSeconds: 5
          failureThreshold: 6
        # The caches are warm, and it leads or stands by.
        readinessProbe:
          httpGet: {path: /readyz, port: http}
          periodSeconds: 2
          timeoutSeconds: 5
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: taskworker-controller
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "taskworker.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "taskworker.selector" . | nindent 6 }}
---
apiVersion: v1
kind: Service
metadata:
  name: taskworker-metrics
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "taskworker.labelsWith" (list . (include "taskworker.selector" . | fromYaml)) | nindent 4 }}
spec:
  # Each replica is scraped, since only the leader reports tasks and GPUs.
  clusterIP: None
  selector: {{- include "taskworker.selector" . | nindent 4 }}
  ports:
  - {name: http, port: 8080, targetPort: http}
