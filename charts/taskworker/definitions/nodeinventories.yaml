apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodeinventories.taskworker.dev
  labels: {taskworker.dev/known-fields: enforced}
spec:
  group: taskworker.dev
  scope: Cluster
  names: {kind: NodeInventory, plural: nodeinventories, singular: nodeinventory}
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns:
    - {name: State, type: string, jsonPath: .status.reason}
    - {name: Binding, type: string, jsonPath: .status.binding}
    - {name: Total, type: integer, jsonPath: .status.gpus.total}
    - {name: Free, type: integer, jsonPath: .status.gpus.free}
    - {name: Held, type: integer, jsonPath: .status.gpus.held}
    - {name: Fenced, type: integer, jsonPath: .status.gpus.fenced}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    - {name: Rank, type: integer, jsonPath: .status.rank, priority: 1}
    - {name: Message, type: string, jsonPath: .status.message, priority: 1}
    schema:
      openAPIV3Schema:
        description: The GPUs and cores of the node with this name. The controller makes one for each
          node, with no spec. An edit that would change a held device waits until it is free.
        type: object
        x-kubernetes-preserve-unknown-fields: true  # So that policies.yaml can refuse them.
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            description: What to use in place of what the node advertises. If it is invalid, the
              status says why and nothing is granted on this node.
            type: object
            x-kubernetes-preserve-unknown-fields: true
            properties:
              R:
                description: One rank of a Flux resource set, as `flux R encode` writes it, with at
                  most 4096 GPUs. Its cores, GPUs and properties count; its rank and host name do not.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              gpu_devices:
                description: The GPUs in the order in which to grant them, either all by host index or
                  all by UUID. At most 256.
                type: array
                maxItems: 256
                items:
                  x-kubernetes-int-or-string: true
                  maxLength: 128
                  pattern: ^[A-Za-z0-9][A-Za-z0-9_./-]*$
                  minimum: 0
                  maximum: 2147483647
              binding:
                description: How a pod gets its GPUs. The default is Visibility with gpu_devices, DRA
                  where only a DRA driver offers GPUs, and otherwise DevicePlugin.
                type: string
                enum: [DevicePlugin, Visibility, DRA]
          status:
            description: What is here and who has it, up to a few seconds ago. Written by the
              controller alone.
            type: object
            properties:
              reason:
                description: Ready, or what holds grants back, such as InvalidSpec, Fenced or Cordoned.
                type: string
                maxLength: 256
              message: {description: "The same, in a sentence for people.", type: string, maxLength: 4096}
              rank: {description: The node's rank in every R. It never changes., type: integer, minimum: 0, maximum: 2147483647}
              binding: {description: The binding in force., type: string, maxLength: 64}
              gpus:
                description: How many GPUs each of the four sets has.
                type: object
                properties:
                  total: {description: GPUs in total., type: integer, minimum: 0, maximum: 2147483647}
                  free: {description: GPUs in free., type: integer, minimum: 0, maximum: 2147483647}
                  held: {description: GPUs in held., type: integer, minimum: 0, maximum: 2147483647}
                  fenced: {description: GPUs in fenced., type: integer, minimum: 0, maximum: 2147483647}
              total:
                description: All of the node, with its properties, as a Flux resource set (RFC 20).
                type: object
                x-kubernetes-preserve-unknown-fields: true
              free:
                description: What can be granted now. Other pods' GPUs are neither free nor held.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              held:
                description: What workers and reservations hold.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              fenced:
                description: What is kept back because a worker may still be using it.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              devices:
                description: The device behind each GPU ID, in the order of granting, under the
                  Visibility and DRA bindings. One that has left is listed last, and keeps its ID.
                type: array
                maxItems: 4096
                items:
                  type: object
                  properties:
                    id: {description: The GPU's ID in R., type: integer, minimum: 0, maximum: 2147483647}
                    name: {description: "Its UUID, or its index on the host.", type: string, maxLength: 128}
