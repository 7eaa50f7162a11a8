apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gpushares.taskworker.dev
  labels: {taskworker.dev/known-fields: enforced}
spec:
  group: taskworker.dev
  scope: Cluster  # So that a tenant cannot change its own.
  names: {kind: GPUShare, plural: gpushares, singular: gpushare}
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - {name: Limit, type: integer, jsonPath: .spec.limit}
    - {name: Weight, type: integer, jsonPath: .spec.weight}
    - {name: Max-Priority, type: integer, jsonPath: .spec.maxPriority, priority: 1}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    schema:
      openAPIV3Schema:
        description: A limit and a weight for the namespace that it is named after. While any GPUShare
          exists, the namespace with the least recent weighted use goes first.
        type: object
        x-kubernetes-preserve-unknown-fields: true  # So that policies.yaml can refuse them.
        required: [spec]
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata:
            type: object
            properties:
              name: {type: string, maxLength: 63, pattern: "^[a-z0-9]([a-z0-9-]*[a-z0-9])?$"}
          spec:
            description: The namespace's terms. All may be changed, and no running task is stopped.
            type: object
            x-kubernetes-preserve-unknown-fields: true
            properties:
              limit:
                description: The most GPUs that its tasks may hold at once, reserved and fenced ones
                  included. From 0 to 1000000; without it there is no limit.
                type: integer
                minimum: 0
                maximum: 1000000
              weight:
                description: Its part of the GPU time when namespaces compete, from 1 to 1000000. A
                  namespace with no GPUShare has 1.
                type: integer
                default: 1
                minimum: 1
                maximum: 1000000
              maxPriority:
                description: How much of a task's priority counts against other namespaces, from 0
                  (the default) to 1000000000. Beyond that, priority orders only its own tasks.
                type: integer
                minimum: 0
                maximum: 1000000000
