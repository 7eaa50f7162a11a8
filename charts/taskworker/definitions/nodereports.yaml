apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodereports.taskworker.dev
spec:
  group: taskworker.dev
  scope: Cluster
  names: {kind: NodeReport, plural: nodereports, singular: nodereport}
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - {name: State, type: string, jsonPath: .status.state}
    - {name: Model, type: string, jsonPath: ".status.gpus[0].model"}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    schema:
      openAPIV3Schema:
        description: What the agent on the node with this name has seen. Whoever may write one can give
          proof for that node's workers.
        type: object
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          status:
            description: Written by the agent alone, and only when it has news.
            type: object
            properties:
              protocol: {description: The controller ignores a report unless this is 1., type: integer, minimum: 0, maximum: 2147483647}
              agent: {description: The ID of the agent's record of permits., type: string, maxLength: 128}
              bootID: {description: The boot of the node that it speaks of., type: string, maxLength: 128}
              state:
                description: Serving, Off, or NotClean while a worker that nothing fences still has processes.
                  An agent that was killed may have left Serving here.
                type: string
                maxLength: 64
              gpus:
                description: The whole GPUs that NVML shows.
                type: array
                maxItems: 256
                items:
                  type: object
                  properties:
                    uuid: {description: Its UUID., type: string, maxLength: 128}
                    index: {description: Its index on the host., type: integer, minimum: 0, maximum: 2147483647}
                    model: {description: Its product's name., type: string, maxLength: 128}
                    memoryMiB: {description: Its memory., type: integer, minimum: 0, maximum: 2147483647}
                    fault: {description: "Why it is not granted, and what ends that.", type: string, maxLength: 1024}
              workers:
                description: Those of which there is something to tell. One that has settled goes with the next write.
                type: array
                maxItems: 1024
                items:
                  type: object
                  required: [podUID]
                  properties:
                    podUID: {description: Its pod's UID., type: string, maxLength: 128}
                    permitted: {description: Its command may have started., type: boolean}
                    refusal: {description: Why it never will., type: string, maxLength: 1024}
                    gpuUUIDs: {description: Its GPUs., type: array, maxItems: 4096, items: {type: string, maxLength: 128}}
                    gpuFault: {description: What befell one of them while it ran., type: string, maxLength: 1024}
                    exit:
                      description: Its code, reason and times from the container runtime, and the runner's report.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    use: {description: As in an attempt., type: object, x-kubernetes-preserve-unknown-fields: true}
                    proven: {description: "It can start no container again, and has no process.", type: boolean}
                    kubeletSilent: {description: "The kubelet does not answer, and the machine has not shut down since the exit.", type: boolean}
