{{/*
The values, as YAML. Helm takes null to delete a default and "" to replace it, so the defaults that
are not empty are repeated here. A test keeps them equal to those of values.yaml.
*/}}
{{- define "taskworker.values" -}}
{{- $values := deepCopy .Values | toYaml | fromYaml -}}
{{- include "taskworker.fill" (list $values (include "taskworker.defaults" . | fromYaml)) -}}
{{- toYaml $values -}}
{{- end }}

{{- define "taskworker.defaults" -}}
image: {registry: localhost, repository: taskworker, tag: {{ quote .Chart.AppVersion }}, pullPolicy: IfNotPresent}
admission: managed
gpuResource: nvidia.com/gpu
leaseSeconds: 15
maxGraceSeconds: 300
maxReservationSeconds: 3600
minRunSeconds: 30
agent: {kubeletDir: /var/lib/kubelet, runtimeSocket: /run/containerd/containerd.sock}
attest: {}
log: {level: info, format: text}
sitePolicy: {}
protectFinalizer: true
checkBeforeUninstall: true
manageCRDs: true
serviceMonitor: {interval: 30s}
alerts: {queueSeconds: 1800}
dashboard: {}
replicas: 2
resources: {requests: {cpu: 50m, memory: 64Mi}, limits: {}}
{{- end }}

{{/* Takes (list VALUES DEFAULTS), and changes VALUES. Unlike `default`, it keeps false and 0. */}}
{{- define "taskworker.fill" -}}
{{- $values := first . -}}
{{- range $key, $value := $values -}}
  {{- if has (toJson $value) (list "null" "\"\"" "[]" "{}") -}}
    {{- $_ := unset $values $key -}}
  {{- end -}}
{{- end -}}
{{- range $key, $default := last . -}}
  {{- if not (hasKey $values $key) -}}
    {{- $_ := set $values $key $default -}}
  {{- else if kindIs "map" $default -}}
    {{- include "taskworker.fill" (list (get $values $key) $default) -}}
  {{- end -}}
{{- end -}}
{{- end }}
