{{- $values := include "taskworker.values" . | fromYaml }}
{{- if $values.protectFinalizer }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: taskworker-task-finalizer
  labels: {{- include "taskworker.labels" . | nindent 4 }}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [taskworker.dev], apiVersions: ["*"], operations: [UPDATE], resources: [taskworkers]}
  {{- include "taskworker.guardedAndNotUs" . | nindent 2 }}
  validations:
  - expression: "'taskworker.dev/settlement' in object.metadata.?finalizers.orValue([])"
    reason: Forbidden
    messageExpression: >-
      'the finalizer taskworker.dev/settlement goes by itself once the worker is proven gone. To stop
      the task, delete it or set spec.cancel. If it is stuck, run: kubectl taskworker why -n ' +
      request.namespace + ' ' + request.name + '. A fence ends with: kubectl taskworker attest'
---
{{ include "taskworker.policyBinding" (list . "taskworker-task-finalizer") }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: taskworker-pod-finalizer
  labels: {{- include "taskworker.labels" . | nindent 4 }}
spec:
  matchConstraints:
    # No other pod pays for this policy.
    objectSelector:
      matchExpressions: [{key: taskworker.dev/task-uid, operator: Exists}]
    resourceRules:
    # A write to a pod's status can change its metadata too.
    - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [pods, pods/status]}
  {{- include "taskworker.guardedAndNotUs" . | nindent 2 }}
  validations:
  - expression: "'taskworker.dev/settlement' in object.metadata.?finalizers.orValue([])"
    reason: Forbidden
    messageExpression: >-
      'the finalizer taskworker.dev/settlement goes by itself once the processes of this pod are
      proven gone, and removing it would not free its GPUs. If it is stuck, run: kubectl taskworker
      why -n ' + request.namespace + ' ' +
      oldObject.metadata.?labels[?'taskworker.dev/task'].orValue('TASK') +
      '. A fence ends with: kubectl taskworker attest'
  # Without its label, the pod would be outside this policy.
  - expression: >-
      !oldObject.metadata.?labels[?'taskworker.dev/task-uid'].hasValue() ||
      object.metadata.?labels[?'taskworker.dev/task-uid'] == oldObject.metadata.?labels[?'taskworker.dev/task-uid']
    reason: Forbidden
    message: the label taskworker.dev/task-uid stays until the pod has settled; to stop it, cancel its TaskWorker
---
{{ include "taskworker.policyBinding" (list . "taskworker-pod-finalizer") }}
{{- end }}

{{- define "taskworker.guardedAndNotUs" -}}
matchConditions:
- name: not-the-controller
  expression: request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:taskworker-controller'
- name: not-yet-settled
  expression: "'taskworker.dev/settlement' in oldObject.metadata.?finalizers.orValue([])"
{{- end }}
