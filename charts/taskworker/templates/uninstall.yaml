{{- /*
Only the controller removes its finalizers, so it must outlast them. Before Helm deletes anything:

1. The binding "checking" stops new TaskWorkers.
2. The Job looks for anything unsettled. If it fails, Helm prints its log, deletes "checking" and
   stops, and the operator works as before.
3. The binding "removing" takes over, because Helm deletes "checking" before it deletes the
   controller. It holds until the policy itself goes, which is after the controller's permissions.

An interrupted uninstall can leave either behind, so every other operation clears both.
*/ -}}
{{- $values := include "taskworker.values" . | fromYaml }}
{{- if $values.checkBeforeUninstall }}
{{- if semverCompare "<3.18.0-0" .Capabilities.HelmVersion.Version }}
{{- fail "Before 3.18, Helm would leave new tasks blocked after a refused uninstall. Use a newer Helm, or set checkBeforeUninstall=false." }}
{{- end }}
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
      administrator can undo it with helm rollback
{{- range $step := list (list "checking" "-1" ",hook-succeeded") (list "removing" "1" "") }}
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
---
apiVersion: batch/v1
kind: Job
metadata:
  # Helm's error quotes this name.
  name: taskworker-uninstall-needs-all-tasks-settled
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "taskworker.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-failed
spec:
  backoffLimit: 0
  # Within Helm's own 5 minutes, also if the pod never starts.
  activeDeadlineSeconds: 240
  ttlSecondsAfterFinished: 3600
  template:
    metadata:
      labels: {{- include "taskworker.labelsWith" (list . (omit ($values.podLabels | default dict) "app.kubernetes.io/component")) | nindent 8 }}
      {{- with $values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- include "taskworker.pod" $values | nindent 6 }}
      restartPolicy: Never
      containers:
      - name: check
        {{- include "taskworker.container" $values | nindent 8 }}
        command: [/usr/bin/kubectl-taskworker, unsettled, -A, --timeout, 5s]
{{- end }}
