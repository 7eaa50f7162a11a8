{{- define "taskworker.agent" }}
{{- $values := include "taskworker.values" . | fromYaml }}
{{- $agent := $values.agent }}
{{- $kubelet := trimSuffix "/" $agent.kubeletDir }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: taskworker-agent
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "taskworker.labels" . | nindent 4 }}
spec:
  updateStrategy:
    # No worker depends on it, and a node that is down must not hold up the rest.
    rollingUpdate: {maxUnavailable: 100%}
  selector:
    matchLabels: {app.kubernetes.io/name: taskworker, app.kubernetes.io/component: agent}
  template:
    metadata:
      {{- $labels := merge (dict "app.kubernetes.io/component" "agent") ($values.podLabels | default dict) }}
      labels: {{- include "taskworker.labelsWith" (list . $labels) | nindent 8 }}
      {{- with $values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: taskworker-agent
      enableServiceLinks: false
      # NVML and the cgroups name processes by their IDs on the host.
      hostPID: true
      securityContext:
        # The sockets belong to root.
        runAsUser: 0
        seccompProfile: {type: RuntimeDefault}
        seLinuxOptions: {type: spc_t}
      {{- include "taskworker.pullSecrets" $values | nindent 6 }}
      {{- with pick $agent "priorityClassName" "runtimeClassName" }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
      nodeSelector: {{- merge (dict "kubernetes.io/os" "linux") ($agent.nodeSelector | default dict) | toYaml | nindent 8 }}
      # It is needed most on a node that Kubernetes has given up.
      tolerations: [{operator: Exists}]
      containers:
      - name: agent
        {{- $resources := dict "resources" (dict "requests" (dict "cpu" "5m" "memory" "32Mi")) }}
        {{- include "taskworker.container" (merge $resources (pick $values "image")) | nindent 8 }}
        command: [/usr/bin/taskworker-agent]
        args:
        - --node=$(NODE)
        - --gpu-resource={{ $values.gpuResource }}
        - --kubelet-dir={{ $kubelet }}
        - --runtime-socket={{ $agent.runtimeSocket }}
        - --cgroups=/host/cgroup
        - --log-level={{ $values.log.level }}
        env:
        - {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
        # NVIDIA's container runtime then adds NVML, and not CUDA.
        - {name: NVIDIA_VISIBLE_DEVICES, value: all}
        - {name: NVIDIA_DRIVER_CAPABILITIES, value: utility}
        volumeMounts:
        - {name: device-plugins, mountPath: {{ $kubelet }}/device-plugins}
        - {name: state, mountPath: {{ $kubelet }}/plugins/taskworker.dev}
        - {name: pod-resources, mountPath: {{ $kubelet }}/pod-resources, readOnly: true}
        # Without propagation, it would keep other pods' volumes mounted.
        - {name: pods, mountPath: {{ $kubelet }}/pods, readOnly: true, mountPropagation: HostToContainer}
        - {name: runtime, mountPath: {{ dir $agent.runtimeSocket }}, readOnly: true, mountPropagation: HostToContainer}
        - {name: cgroups, mountPath: /host/cgroup, readOnly: true}
      volumes:
      - {name: device-plugins, hostPath: {path: {{ $kubelet }}/device-plugins}}
      - {name: state, hostPath: {path: {{ $kubelet }}/plugins/taskworker.dev, type: DirectoryOrCreate}}
      - {name: pod-resources, hostPath: {path: {{ $kubelet }}/pod-resources}}
      - {name: pods, hostPath: {path: {{ $kubelet }}/pods}}
      # The folder, since a runtime that restarts makes a new socket.
      - {name: runtime, hostPath: {path: {{ dir $agent.runtimeSocket }}, type: DirectoryOrCreate}}
      - {name: cgroups, hostPath: {path: /sys/fs/cgroup}}
{{- end }}

{{- if include "taskworker.whyNoAgent" . }}
{{- else if include "taskworker.helmInstalls" . }}
# The controller applies it, so that Helm neither waits for it nor fails where it is forbidden.
apiVersion: v1
kind: ConfigMap
metadata:
  name: taskworker-agent
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "taskworker.labels" . | nindent 4 }}
data:
  # Each upgrade then applies it anew.
  revision: {{ quote .Release.Revision }}
  DaemonSet: |
    {{- include "taskworker.agent" . | fromYaml | toPrettyJson | nindent 4 }}
{{- else }}
{{- include "taskworker.agent" . }}
{{- end }}
