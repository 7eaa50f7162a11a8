apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: tombstones.taskworker.dev
spec:
  group: taskworker.dev
  scope: Cluster  # So that a fence outlives its TaskWorker and its namespace.
  names: {kind: Tombstone, plural: tombstones, singular: tombstone}
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - {name: Namespace, type: string, jsonPath: .spec.pod.namespace}
    - {name: Task, type: string, jsonPath: .spec.assignment.task.name}
    - {name: Node, type: string, jsonPath: .spec.assignment.node}
    - {name: GPU-IDs, type: string, jsonPath: .spec.assignment.gpus}
    - {name: Owner, type: string, jsonPath: .spec.assignment.owner}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    - {name: Pod, type: string, jsonPath: .spec.pod.name, priority: 1}
    schema:
      openAPIV3Schema:
        description: Stands in for a worker's pod that vanished with no proof that its processes are
          gone, and keeps its GPUs and its owner fenced. It is named by the pod's UID. The controller
          writes and deletes it; to end the fence, create an Attestation for that UID.
        type: object
        required: [spec]
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            description: What was known of the pod.
            type: object
            required: [pod, assignment]
            properties:
              pod:
                description: The pod that vanished.
                type: object
                required: [uid]
                properties:
                  namespace: {description: "Its namespace, and that of its TaskWorker.", type: string, maxLength: 63}
                  name: &name {description: Its name., type: string, maxLength: 253}
                  uid: &uid {description: Its UID., type: string, maxLength: 128}
              assignment:
                description: Who the pod worked for and what it holds.
                type: object
                properties:
                  task:
                    description: Its TaskWorker, which may be gone too.
                    type: object
                    properties:
                      name: *name
                      uid: *uid
                  attempt: {description: "Its number, or 0 if unknown.", type: integer, minimum: 0, maximum: 2147483647}
                  member: {description: Which of the attempt's pods it was. Absent for 0., type: integer, minimum: 0, maximum: 63}
                  owner: {description: The owner whose turn it holds., type: string, maxLength: 253}
                  node: {description: The granted node., type: string, maxLength: 253}
                  rank: {description: The node's rank., type: integer, minimum: 0, maximum: 2147483647}
                  gpus: {description: 'The granted GPU IDs, such as "0-1,3".', type: string, maxLength: 65536}
                  cores: {description: The granted core IDs., type: string, maxLength: 65536}
                  binding: {description: "Visibility or DRA. Without it, the kubelet picked the devices.", type: string, maxLength: 64}
                  devices:
                    description: The granted devices.
                    type: array
                    maxItems: 4096
                    items:
                      type: object
                      properties:
                        id: {description: The GPU's ID., type: integer, minimum: 0, maximum: 2147483647}
                        name: {description: "Its UUID, or its index on the host.", type: string, maxLength: 128}
                  agent: {description: "The ID of the node agent that permitted its start, if one did.", type: string, maxLength: 128}
                  requests:
                    description: What kube-scheduler counted for the whole pod. Zeros are left out.
                    type: object
                    properties:
                      gpus: {description: Whole GPUs., type: integer, minimum: 0, maximum: 281474976710656}
                      milliCPU: {description: Thousandths of a CPU., type: integer, minimum: 0, maximum: 281474976710656}
                      memoryBytes: {description: Bytes of memory., type: integer, minimum: 0, maximum: 281474976710656}
                      pods: {description: Pod slots., type: integer, minimum: 0, maximum: 281474976710656}
                      other:
                        description: Every other resource by its name, such as ephemeral-storage.
                        type: object
                        maxProperties: 32
                        additionalProperties: {type: integer, minimum: 0, maximum: 281474976710656}
                  systemUUID: &systemUUID {description: The computer behind the node's name., type: string, maxLength: 128}
                  bootID: &bootID {description: Which boot of that computer., type: string, maxLength: 128}
                  nodeResourceVersion: &nodeResourceVersion
                    {description: The version of the Node that gave systemUUID and bootID., type: string, maxLength: 20}
              lastBoot:
                description: The node as read after the pod vanished. Any later boot of the same
                  computer proves that the processes are gone.
                type: object
                properties:
                  systemUUID: *systemUUID
                  bootID: *bootID
                  nodeResourceVersion: *nodeResourceVersion
