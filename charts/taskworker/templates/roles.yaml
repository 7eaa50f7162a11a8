{{- /* Roles for an administrator to bind. The chart gives them to nobody. */ -}}
{{- $values := include "taskworker.values" . | fromYaml -}}
# Bind it in one namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: taskworker-coordinator
  labels: {{- include "taskworker.labels" . | nindent 4 }}
rules:
- {apiGroups: [taskworker.dev], resources: [taskworkers], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [""], resources: [pods, events], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [pods/log], verbs: [get]}
---
# Bind it cluster-wide, for a coordinator that reports free GPUs. It shows no other tenant's tasks.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: taskworker-inventory-viewer
  labels: {{- include "taskworker.labels" . | nindent 4 }}
rules:
- {apiGroups: [taskworker.dev], resources: [nodeinventories], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: taskworker-viewer
  labels: {{- include "taskworker.labels" . | nindent 4 }}
rules:
- apiGroups: [taskworker.dev]
  resources: [taskworkers, nodeinventories, attestations, tombstones, gpushares, nodereports]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: taskworker-attester
  labels: {{- include "taskworker.labels" . | nindent 4 }}
rules:
- apiGroups: [taskworker.dev]
  resources: [taskworkers, nodeinventories, attestations, tombstones, gpushares, nodereports]
  verbs: [get, list, watch]
- {apiGroups: [taskworker.dev], resources: [attestations], verbs: [create]}
# A fenced pod can outlast its TaskWorker.
- {apiGroups: [""], resources: [pods], verbs: [get, list, watch]}
{{- if $values.flareLauncherRole }}
---
# Bind it in one namespace. A patch returns the object, so this can read that namespace's Secrets.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: taskworker-flare-launcher
  labels: {{- include "taskworker.labels" . | nindent 4 }}
rules:
- {apiGroups: [""], resources: [secrets], verbs: [create, patch, delete]}
{{- end }}
