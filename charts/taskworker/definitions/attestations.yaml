apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: attestations.taskworker.dev
  labels: {taskworker.dev/known-fields: enforced}
spec:
  group: taskworker.dev
  scope: Cluster  # So that a tenant cannot lift its own fence.
  names: {kind: Attestation, plural: attestations, singular: attestation}
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources: {status: {}}
    selectableFields: [{jsonPath: .spec.attemptUID}]
    additionalPrinterColumns:
    - {name: State, type: string, jsonPath: .status.state}
    - {name: Reason, type: string, jsonPath: .status.reason}
    - {name: Task, type: string, jsonPath: .status.task}
    - {name: Node, type: string, jsonPath: .status.node}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    - {name: Attempt-UID, type: string, jsonPath: .spec.attemptUID, priority: 1}
    - {name: Message, type: string, jsonPath: .status.message, priority: 1}
    schema:
      openAPIV3Schema:
        description: An administrator's word that the processes of one fenced attempt are gone. Once
          accepted, it releases that attempt's GPUs and its owner's turn.
        type: object
        x-kubernetes-preserve-unknown-fields: true  # So that policies.yaml can refuse them.
        required: [spec]
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            description: What is attested. It cannot change.
            type: object
            x-kubernetes-preserve-unknown-fields: true
            required: [attemptUID, reason]
            x-kubernetes-validations:
            - rule: self == oldSelf
              message: attemptUID and reason cannot change; create a new Attestation instead
            properties:
              attemptUID:
                description: The UID of the attempt's pod, from status.attempts[].podUID of the
                  TaskWorker. It is also the name of the attempt's Tombstone, if there is one.
                type: string
                maxLength: 128
                x-kubernetes-validations:
                - rule: self.matches('^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$')
                  message: attemptUID is not a UID; copy status.attempts[].podUID from the TaskWorker
              reason:
                description: How you know, such as "powered off at 14:05". It is copied into the
                  attempt's evidence. At most 1024 characters.
                type: string
                maxLength: 1024
                x-kubernetes-validations:
                - rule: self.matches('\\S')
                  message: reason is blank; say how you know that the processes are gone
          status:
            description: The controller's answer.
            type: object
            properties:
              state:
                description: Only an Accepted attestation counts. A refusal is final.
                type: string
                enum: [Pending, Accepted, Refused]
              reason: {description: "Why, in one word for programs.", type: string, maxLength: 256}
              message: {description: "Why, in a sentence for people.", type: string, maxLength: 4096}
              task: {description: The attempt's TaskWorker as namespace/name., type: string, maxLength: 317}
              node: {description: The attempt's node., type: string, maxLength: 253}
