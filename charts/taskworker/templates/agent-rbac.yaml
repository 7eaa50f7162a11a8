{{- if not (include "taskworker.whyNoAgent" .) }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: taskworker-agent
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "taskworker.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: taskworker-agent
  labels: {{- include "taskworker.labels" . | nindent 4 }}
rules:
- {apiGroups: [""], resources: [pods, nodes], verbs: [list, watch]}
- {apiGroups: [taskworker.dev], resources: [tombstones], verbs: [list, watch]}
- {apiGroups: [taskworker.dev], resources: [nodereports], verbs: [list, watch, create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: taskworker-agent
  labels: {{- include "taskworker.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: taskworker-agent}
subjects:
- {kind: ServiceAccount, name: taskworker-agent, namespace: {{ quote .Release.Namespace }}}
---
# RBAC cannot tell one node's agent from another's, but the token of its pod can.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: taskworker-agent-own-node
  labels: {{- include "taskworker.labels" . | nindent 4 }}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [taskworker.dev], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [nodereports]}
  matchConditions:
  - name: an-agent
    expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:taskworker-agent'
  validations:
  - expression: >-
      request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([]) == [object.metadata.name]
    reason: Forbidden
    message: an agent writes only the report of its own node, with the token of its pod
---
{{ include "taskworker.policyBinding" (list . "taskworker-agent-own-node") }}
{{- end }}
