apiVersion: v1
kind: ServiceAccount
metadata:
  name: taskworker-controller
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "taskworker.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: taskworker-controller
  labels: {{- include "taskworker.labels" . | nindent 4 }}
  annotations:
    # A controller that someone starts by hand looks here, and so stands by.
    taskworker.dev/lease-namespace: {{ include "taskworker.leaseNamespace" . | quote }}
rules:
- {apiGroups: [taskworker.dev], resources: [taskworkers], verbs: [get, list, watch, patch, delete]}
- {apiGroups: [taskworker.dev], resources: [nodeinventories], verbs: [get, list, watch, create, delete]}
- {apiGroups: [taskworker.dev], resources: [taskworkers/status, nodeinventories/status], verbs: [update, patch]}
- {apiGroups: [taskworker.dev], resources: [gpushares, nodereports], verbs: [list, watch]}
- {apiGroups: [taskworker.dev], resources: [tombstones], verbs: [get, list, watch, create, update, delete]}
{{- $values := include "taskworker.values" . | fromYaml }}
{{- $attests := or $values.attest.deletedNodes $values.attest.outOfService }}
- {apiGroups: [taskworker.dev], resources: [attestations], verbs: [get, list, watch{{ if $attests }}, create{{ end }}]}
- {apiGroups: [taskworker.dev], resources: [attestations/status], verbs: [update]}
- {apiGroups: [""], resources: [pods], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [""], resources: [nodes], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [persistentvolumes, resourcequotas], verbs: [list, watch]}
- {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get, list, watch, patch]}
- {apiGroups: [""], resources: [events], verbs: [list, create]}
- {apiGroups: [resource.k8s.io], resources: [resourceslices, deviceclasses, resourceclaimtemplates], verbs: [list, watch]}
- {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [list, watch, create, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: taskworker-controller
  labels: {{- include "taskworker.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: taskworker-controller}
subjects:
- {kind: ServiceAccount, name: taskworker-controller, namespace: {{ quote .Release.Namespace }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: taskworker-election
  namespace: {{ include "taskworker.leaseNamespace" . | quote }}
  labels: {{- include "taskworker.labels" . | nindent 4 }}
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [taskworker-controller]
  verbs: [get, list, watch, patch]
# RBAC cannot limit this verb by name.
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: taskworker-election
  namespace: {{ include "taskworker.leaseNamespace" . | quote }}
  labels: {{- include "taskworker.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: taskworker-election}
subjects:
- {kind: ServiceAccount, name: taskworker-controller, namespace: {{ quote .Release.Namespace }}}
{{- if include "taskworker.helmInstalls" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: taskworker-agent-rollout
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "taskworker.labels" . | nindent 4 }}
rules:
- {apiGroups: [""], resources: [configmaps], resourceNames: [taskworker-agent], verbs: [list, watch]}
- {apiGroups: [apps], resources: [daemonsets], resourceNames: [taskworker-agent], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: taskworker-agent-rollout
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "taskworker.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: taskworker-agent-rollout}
subjects:
- {kind: ServiceAccount, name: taskworker-controller, namespace: {{ quote .Release.Namespace }}}
{{- end }}
