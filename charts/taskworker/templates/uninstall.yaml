{{- /*
Only the controller removes its finalizers, so it must outlast them. Before Helm deletes anything:

1. A Job looks for anything unsettled. If it fails, Helm prints its log and stops, and nothing has
   changed.
2. The binding "checking" stops new TaskWorkers.
3. A second Job looks for those that came in between. If it fails, Helm 3.19 and later delete
   "checking" again.
4. The binding "removing" takes over, because Helm deletes "checking" before it deletes the
   controller. It holds until the policy itself goes, which is after the controller's permissions.

Helm marks a release "uninstalling" before its hooks run, and leaves it so if one fails. No upgrade
would work after that. It only warns if the mark cannot be stored, so a policy refuses that write.

An interrupted uninstall can leave either behind, so every other operation clears both.
*/ -}}
{{- $values := include "taskworker.values" . | fromYaml }}
{{- if $values.checkBeforeUninstall }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: taskworker-uninstall
  labels: {{- include "taskworker.labels" . | nindent 4 }}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [taskworker.dev], apiVersions: ["*"], operations: [CREATE], resources: [taskworkers]}
  validations:
  - expression: "false"
    reason: Forbidden
    message: >-
      the TaskWorker operator is being uninstalled, and takes no new task. If that was abandoned, an
      administrator can undo it with helm upgrade
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: taskworker-stays-deployed
  labels: {{- include "taskworker.labels" . | nindent 4 }}
spec:
  matchConstraints:
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: {{ quote .Release.Namespace }}}
    objectSelector:
      matchLabels: {owner: helm, name: {{ quote .Release.Name }}, status: uninstalling}
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [secrets, configmaps]}
  validations:
  - expression: object.metadata.labels.status != 'uninstalling'
    reason: Forbidden
    message: this is expected, and the uninstall goes on. The release stays deployed in case it is refused
---
{{ include "taskworker.policyBinding" (list . "taskworker-stays-deployed") }}
{{- range $step := list (list "checking" "20" ",hook-succeeded") (list "removing" "40" "") }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: taskworker-uninstall-{{ index $step 0 }}
  labels: {{- include "taskworker.labels" $ | nindent 4 }}
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-weight: {{ index $step 1 | quote }}
    helm.sh/hook-delete-policy: before-hook-creation{{ index $step 2 }}
spec:
  policyName: taskworker-uninstall
  validationActions: [Deny]
---
# Helm deletes a hook only to make way for one of the same name. This one binds nothing.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: taskworker-uninstall-{{ index $step 0 }}
  labels: {{- include "taskworker.labels" $ | nindent 4 }}
  annotations:
    helm.sh/hook: post-delete,pre-install,pre-upgrade,pre-rollback
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  policyName: taskworker-no-such-policy
  validationActions: [Deny]
{{- end }}
{{- range $weight, $name := dict "10" "needs-all-tasks-settled" "30" "needs-late-tasks-settled" }}
---
apiVersion: batch/v1
kind: Job
metadata:
  # Helm's error quotes this name.
  name: taskworker-uninstall-{{ $name }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{- include "taskworker.labels" $ | nindent 4 }}
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-weight: {{ quote $weight }}
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-failed
spec:
  backoffLimit: 0
  # Within Helm's own 5 minutes, also if the pod never starts.
  activeDeadlineSeconds: 240
  ttlSecondsAfterFinished: 3600
  template:
    metadata:
      {{- $labels := omit ($values.podLabels | default dict) "app.kubernetes.io/component" }}
      labels: {{- include "taskworker.labelsWith" (list $ $labels) | nindent 8 }}
      {{- with $values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- include "taskworker.pod" $values | nindent 6 }}
      restartPolicy: Never
      {{- if eq $weight "30" }}
      # An API server takes up to a second to follow a new binding, and the image cannot sleep.
      initContainers:
      - name: delay
        {{- include "taskworker.container" $values | nindent 8 }}
        args: [--version]
      {{- end }}
      containers:
      - name: check
        {{- include "taskworker.container" $values | nindent 8 }}
        command: [/usr/bin/kubectl-taskworker, unsettled, -A, --timeout, 3s]
{{- end }}
{{- end }}
