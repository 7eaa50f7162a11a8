apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: taskworker-placeholder
description: For pods that run nothing, and only show where a TaskWorker's pod would fit.
# The lowest that Cluster Autoscaler still adds a node for.
value: -10
preemptionPolicy: Never
