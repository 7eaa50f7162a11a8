{{/*
No name contains the release's. A cluster has one operator, so a second release must collide with the
first.
*/}}

{{- define "taskworker.labels" -}}
app.kubernetes.io/name: taskworker
app.kubernetes.io/instance: {{ quote .Release.Name }}
app.kubernetes.io/version: {{ quote .Chart.AppVersion }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "taskworker.selector" -}}
app.kubernetes.io/name: taskworker
app.kubernetes.io/component: controller
{{- end }}

{{/* Takes (list ROOT LABELS): ours, and those of the user's that do not replace one. */}}
{{- define "taskworker.labelsWith" -}}
{{- merge (include "taskworker.labels" (first .) | fromYaml) (last . | default dict) | toYaml -}}
{{- end }}

{{/* This and the next three take the values. */}}
{{- define "taskworker.image" -}}
{{- with .image -}}
{{ trimSuffix "/" .registry }}/{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag }}{{ end }}
{{- end -}}
{{- end }}

{{- define "taskworker.pullSecrets" -}}
{{- with .image.pullSecrets -}}
imagePullSecrets:
{{- range . }}
- name: {{ quote . }}
{{- end }}
{{- end }}
{{- end }}

{{- define "taskworker.pod" -}}
serviceAccountName: taskworker-controller
enableServiceLinks: false
{{- /* No runAsUser: the image's is 65532, and some platforms assign their own. */}}
securityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
{{ include "taskworker.pullSecrets" . }}
{{- with pick . "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{- define "taskworker.container" -}}
image: {{ include "taskworker.image" . | quote }}
imagePullPolicy: {{ .image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
resources: {{- toYaml .resources | nindent 2 }}
{{- end }}

{{/* Empty if the chart is only rendered, as by `helm template` or Argo CD. */}}
{{- define "taskworker.helmInstalls" -}}
{{- if lookup "v1" "Namespace" "" "default" }}true{{ end -}}
{{- end }}

{{/* Empty unless the agent is known to be unwanted or forbidden. */}}
{{- define "taskworker.whyNoAgent" -}}
{{- $agent := (include "taskworker.values" . | fromYaml).agent -}}
{{- $labels := dig "metadata" "labels" dict (lookup "v1" "Namespace" "" .Release.Namespace) -}}
{{- $level := get $labels "pod-security.kubernetes.io/enforce" | default "privileged" -}}
{{- if hasKey $agent "enabled" -}}
  {{- if not $agent.enabled }}agent.enabled is false{{ end -}}
{{- else if ne $level "privileged" -}}
  the namespace enforces the Pod Security level {{ $level }}, and it needs privileged
{{- else if .Capabilities.APIVersions.Has "security.openshift.io/v1" -}}
  on OpenShift its account needs the privileged SCC, and then agent.enabled=true
{{- else if .Capabilities.APIVersions.Has "auto.gke.io/v1" -}}
  {{- /* Every GKE cluster has that group, but only Autopilot's nodes have this prefix. */ -}}
  {{- $node := (lookup "v1" "Node" "" "").items | default (list dict) | first -}}
  {{- if dig "metadata" "name" "gk3-" $node | hasPrefix "gk3-" -}}
    this looks like GKE Autopilot, which would refuse it; if it is not, set agent.enabled=true
  {{- end -}}
{{- end -}}
{{- end }}

{{/* Takes (list ROOT NAME), and puts the policy of that name in force. */}}
{{- define "taskworker.policyBinding" -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ last . }}
  labels: {{- include "taskworker.labels" (first .) | nindent 4 }}
spec:
  policyName: {{ last . }}
  validationActions: [Deny]
{{- end }}

{{/*
Two controllers with different Leases would both grant, so a release keeps the namespace that it was
installed with.
*/}}
{{- define "taskworker.leaseNamespace" -}}
{{- $asked := .Values.leaseNamespace -}}
{{- with lookup "apps/v1" "Deployment" .Release.Namespace "taskworker-controller" -}}
  {{- $fixed := get .spec.selector.matchLabels "taskworker.dev/lease-namespace" | default "kube-system" -}}
  {{- if and $asked (ne $asked $fixed) -}}
    {{- fail (printf "leaseNamespace is %s, and cannot change after the install; leave it out" $fixed) -}}
  {{- end -}}
  {{- $fixed -}}
{{- else -}}
  {{- $asked | default .Release.Namespace -}}
{{- end -}}
{{- end }}

{{/*
Where Helm cannot look at the cluster, as under Argo CD, the API server refuses the change instead: a
Deployment's selector is immutable.
*/}}
{{- define "taskworker.replicaSelector" -}}
{{ include "taskworker.selector" . }}
{{- with without (list (include "taskworker.leaseNamespace" .)) "kube-system" }}
taskworker.dev/lease-namespace: {{ first . | quote }}
{{- end }}
{{- end }}
