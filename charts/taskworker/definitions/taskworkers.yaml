apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: taskworkers.taskworker.dev
  labels: {taskworker.dev/known-fields: enforced}
spec:
  group: taskworker.dev
  scope: Namespaced
  names: {kind: TaskWorker, plural: taskworkers, singular: taskworker, shortNames: [tw]}
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources: {status: {}}
    selectableFields: [{jsonPath: .spec.owner}, {jsonPath: .status.phase}]
    additionalPrinterColumns:
    - {name: Phase, type: string, jsonPath: .status.phase}
    - {name: Reason, type: string, jsonPath: .status.reason}
    - {name: GPUs, type: integer, jsonPath: .status.requestedGPUs}
    - {name: Node, type: string, jsonPath: .status.allocation.node}
    - {name: GPU-IDs, type: string, jsonPath: .status.allocation.gpus}
    - {name: Owner, type: string, jsonPath: .spec.owner}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    - {name: Nodes, type: integer, jsonPath: .spec.nodes, priority: 1}
    - {name: Receipt, type: string, jsonPath: .spec.receipt.state, priority: 1}
    - {name: Pod, type: string, jsonPath: ".status.attempts[-1:].podName", priority: 1}
    - {name: Message, type: string, jsonPath: .status.message, priority: 1}
    schema:
      openAPIV3Schema:
        description: One task, run in a disposable pod. Its GPUs and its owner's turn are released
          only on proof that the pod's processes are gone.
        type: object
        x-kubernetes-preserve-unknown-fields: true  # So that policies.yaml can refuse them.
        required: [spec]
        x-kubernetes-validations:
        # This makes one winner of a start and an expiry that race.
        - rule: >-
            has(oldSelf.spec.template) || !has(self.spec.template) || !has(oldSelf.status) ||
            !has(oldSelf.status.phase) || !(oldSelf.status.phase in ['Succeeded', 'Failed', 'Cancelled'])
          fieldPath: .spec.template
          message: the reservation has ended and holds nothing; create a new TaskWorker
        - rule: >-
            !has(self.spec.receipt) || (has(self.status) && has(self.status.phase) &&
            self.status.phase in ['Succeeded', 'Failed', 'Cancelled'])
          fieldPath: .spec.receipt
          message: the task has not settled; wait for the condition Settled, then give the receipt
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            description: What to run. Only cancel, receipt, priority and ttlSecondsAfterFinished can change,
              and a reservation can be given its template.
            type: object
            x-kubernetes-preserve-unknown-fields: true
            # A field's own rule does not see it being added or removed. policies.yaml refuses that for
            # each field that has the rule "self == oldSelf".
            x-kubernetes-validations:
            - rule: has(self.template) || has(self.reservation)
              fieldPath: .template
              message: template is required; only a reservation can wait for one
            - rule: has(self.template) || !has(oldSelf.template)
              fieldPath: .template
              message: template cannot change; create a new TaskWorker instead
            - rule: >-
                !has(self.nodes) ? !has(self.topologyKey) :
                self.nodes == 1 || (!has(self.reservation) && self.nodes * (has(self.retries) ? self.retries + 1 : 1) <= 256)
              fieldPath: .nodes
              messageExpression: >-
                !has(self.nodes) ? 'topologyKey needs nodes; set nodes, or remove topologyKey' :
                has(self.reservation) ? 'a reservation has one node; remove nodes or reservation' :
                'nodes * (retries + 1) is at most 256, since the status records every pod; use fewer retries'
            - rule: "!has(oldSelf.receipt) || (has(self.receipt) && self.receipt.state == oldSelf.receipt.state)"
              fieldPath: .receipt
              message: a receipt cannot be taken back, nor its state changed; only accepted may follow
            - rule: "!has(oldSelf.cancel) || !oldSelf.cancel || (has(self.cancel) && self.cancel)"
              fieldPath: .cancel
              message: cancel cannot be undone; create a new TaskWorker to run the task again
            properties:
              resource_spec:
                description: What the worker needs, as in an NVIDIA FLARE job's meta.json. Each key
                  is a site's name or "@default", which a site's entry overrides field by field.
                  Without it the worker gets no GPU. At most 1024 entries.
                type: object
                maxProperties: 1024
                x-kubernetes-validations:
                - {rule: "self == oldSelf", message: resource_spec cannot change; create a new TaskWorker instead}
                - rule: >-
                    !('@default' in self) || dyn(self['@default']) == null ||
                    !['mem_per_gpu_in_GiB', 'process', 'docker', 'k8s', 'slurm'].exists(key, key in dyn(self['@default']))
                  message: '"@default" takes only num_of_gpus, num_of_cpus and memory; move the rest to a site''s entry'
                # Unknown keys and nulls are kept, so that they fail the task. Pruned, they would
                # silently ask for something else.
                additionalProperties:
                  description: The needs of one site, or of all.
                  type: object
                  nullable: true
                  maxProperties: 64
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    num_of_gpus:
                      description: Whole GPUs, from 0 to 4096.
                      type: integer
                      nullable: true
                      minimum: 0
                      maximum: 4096
                    num_of_cpus:
                      description: Whole CPUs, from 1 to 65536. The worker's request and its limit.
                      type: integer
                      nullable: true
                      minimum: 1
                      maximum: 65536
                    memory:
                      description: A whole number with Mi, Gi or Ti, such as 8Gi, up to 256Ti. The
                        worker's request and its limit.
                      type: string
                      nullable: true
                      maxLength: 16
                      pattern: ^[1-9][0-9]*(Mi|Gi|Ti)$
                    mem_per_gpu_in_GiB:
                      description: The least memory of each GPU, up to 65536. Not in "@default".
                      type: number
                      nullable: true
                      minimum: 0
                      maximum: 65536
                    process: &launcher
                      description: FLARE's legacy block of settings for one launcher.
                      nullable: true
                      maxProperties: 64
                      x-kubernetes-preserve-unknown-fields: true
                    docker: *launcher
                    k8s: *launcher
                    slurm: *launcher
              site:
                description: Which entry of resource_spec applies. The default is the controller's
                  --site; with neither, "@default" alone applies. At most 253 characters.
                type: string
                x-kubernetes-validations:
                - {rule: "self == oldSelf", message: site cannot change; create a new TaskWorker instead}
                maxLength: 253
              template:
                description: A pod template of at most 256 KiB, one of whose containers is the worker.
                  The task fails if it sets hostPID, privileged, nodeName, a claim on GPUs, a restart
                  policy other than Never, or resources that conflict with resource_spec.
                type: object
                x-kubernetes-validations:
                - {rule: "self == oldSelf && oldSelf == self", message: template cannot change; create a new TaskWorker instead}
                required: [spec]
                x-kubernetes-preserve-unknown-fields: true
                # Like the launcher blocks, these two have no type on purpose. CEL compares an untyped
                # value in full, but skips an object's unknown key if the other side lacks it.
                properties:
                  metadata:
                    description: The pod's labels and annotations. A name is ignored.
                    x-kubernetes-preserve-unknown-fields: true
                  spec:
                    description: See `kubectl explain pod.spec`.
                    required: [containers]
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      containers:
                        description: From 1 to 64 containers. Only the worker sees GPUs.
                        type: array
                        minItems: 1
                        maxItems: 64
                        items: {type: object, x-kubernetes-preserve-unknown-fields: true}
              workerContainer:
                description: The name of the container that is the worker. The default is the one that
                  asks for GPUs, or else the first.
                type: string
                x-kubernetes-validations:
                - {rule: "self == oldSelf", message: workerContainer cannot change; create a new TaskWorker instead}
                maxLength: 63
              owner:
                description: One owner's workers in a namespace run one at a time, oldest first, and
                  each starts only once the last has settled. At most 253 characters.
                type: string
                x-kubernetes-validations:
                - {rule: "self == oldSelf", message: owner cannot change; create a new TaskWorker instead}
                maxLength: 253
              role:
                description: Task (the default) runs and gives its GPUs back. Resident holds them for a
                  whole job, so no other task waits on its node for it. Coordinator is sized by
                  cj_resource_spec alone, never sees a GPU, and takes no owner's turn.
                type: string
                x-kubernetes-validations:
                - {rule: "self == oldSelf", message: role cannot change; create a new TaskWorker instead}
                enum: [Task, Resident, Coordinator]
              cj_resource_spec:
                description: What a Coordinator needs, in the outline of resource_spec, with num_of_cpus
                  (fractions allowed) and memory. The default is 0.25 CPU and 512Mi. At most 1024 entries.
                type: object
                x-kubernetes-validations:
                - {rule: "self == oldSelf", message: cj_resource_spec cannot change; create a new TaskWorker instead}
                maxProperties: 1024
                additionalProperties:
                  description: The needs of one site, or of all.
                  type: object
                  nullable: true
                  maxProperties: 64
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    num_of_cpus: {description: "CPUs, such as 0.5.", nullable: true, x-kubernetes-preserve-unknown-fields: true}
                    memory: {description: "A whole number with Mi, Gi or Ti.", nullable: true, x-kubernetes-preserve-unknown-fields: true}
              constraints:
                description: 'Which nodes may run it, as a Flux constraint (RFC 31) on their NodeInventory,
                  such as {properties: [a100]}. At most 64 deep, with 4096 operands and 64 KiB of text.'
                type: object
                x-kubernetes-validations:
                - {rule: "self == oldSelf", message: constraints cannot change; create a new TaskWorker instead}
                x-kubernetes-preserve-unknown-fields: true
                # Named, or CEL would not see one operator being swapped for another.
                properties:
                  properties: {description: "Names that all hold; ^name must not.", x-kubernetes-preserve-unknown-fields: true}
                  hostlist: {description: "Hostlists, one of which has the node's name.", x-kubernetes-preserve-unknown-fields: true}
                  ranks: {description: "Idsets, one of which has the node's rank.", x-kubernetes-preserve-unknown-fields: true}
                  and: {description: Constraints that all match., x-kubernetes-preserve-unknown-fields: true}
                  or: {description: Constraints of which one matches., x-kubernetes-preserve-unknown-fields: true}
                  not: {description: A list of one constraint that does not match., x-kubernetes-preserve-unknown-fields: true}
              nodes:
                description: How many nodes it spans, from 1 to 64, with one pod on each. All are granted
                  at once or none is, and resource_spec applies to each. Its pods get torchrun's variables.
                type: integer
                x-kubernetes-validations:
                - {rule: "self == oldSelf", message: nodes cannot change; create a new TaskWorker instead}
                minimum: 1
                maximum: 64
              topologyKey:
                description: A node label whose value all of its nodes must share, such as a rack's or
                  nvidia.com/gpu.clique.
                type: string
                x-kubernetes-validations:
                - {rule: "self == oldSelf", message: topologyKey cannot change; create a new TaskWorker instead}
                maxLength: 317
                pattern: ^([a-z0-9][a-z0-9.-]*/)?[A-Za-z0-9][A-Za-z0-9._-]*$
              reservation:
                description: Without a template, holds the resources until one is set. If they are not
                  free it fails at once, unless timeouts.queueSeconds lets it wait.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-validations:
                - {rule: "self == oldSelf", message: reservation cannot change; create a new TaskWorker instead}
                required: [seconds]
                properties:
                  seconds:
                    {description: "How long to hold them, from 1 to 315360000. The cluster may allow less: an hour by default.", type: integer, minimum: 1, maximum: 315360000}
                  nodeSelector:
                    description: Up to 64 labels that its node must have. Its pod gets them too.
                    type: object
                    maxProperties: 64
                    additionalProperties: {type: string, maxLength: 63}
                  tolerations:
                    description: Up to 64 tolerations, as in a pod. Its pod gets them too.
                    type: array
                    maxItems: 64
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        key: {description: The taint's key. Empty means any., type: string, maxLength: 317}
                        operator: {description: "Equal (the default) or Exists.", type: string, enum: [Equal, Exists]}
                        value: {description: The taint's value., type: string, maxLength: 63}
                        effect: {description: The taint's effect. Without it any., type: string, maxLength: 16}
                        tolerationSeconds: {description: How long its pod stays on a node with a NoExecute taint., type: integer, minimum: 0, maximum: 315360000}
              staging:
                description: Runs the worker's command inside taskworker-run, which runs it at most once
                  and keeps the file that it writes to $TASKWORKER_OUTPUT. The worker needs a command.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-validations:
                - {rule: "self == oldSelf", message: staging cannot change; create a new TaskWorker instead}
                required: [claimName]
                properties:
                  claimName:
                    description: A PersistentVolumeClaim that the coordinator mounts too.
                    type: string
                    maxLength: 253
                    pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
              receipt:
                description: The coordinator's word on what became of the result. It is refused before a
                  final phase, and cannot be taken back. Without it, publication is unknown.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                required: [state]
                x-kubernetes-validations:
                - {rule: "!has(oldSelf.accepted) || (has(self.accepted) && self.accepted == oldSelf.accepted)", message: accepted cannot change once it is set}
                - rule: "!has(self.accepted) || !self.accepted || self.state == 'Received'"
                  fieldPath: .accepted
                  message: only a result that was Received can be accepted; remove accepted
                properties:
                  state:
                    description: Received makes it Published. TaskClosed says that the receiver no longer
                      wanted it, and Abandoned that the coordinator gave up.
                    type: string
                    enum: [Received, TaskClosed, Abandoned]
                  accepted: {description: Whether the receiver used the result. It may follow later., type: boolean}
              retries:
                description: How often to run again after a failure, from 0 (the default) to 100.
                type: integer
                x-kubernetes-validations:
                - {rule: "self == oldSelf", message: retries cannot change; create a new TaskWorker instead}
                minimum: 0
                maximum: 100
              priority:
                description: Higher goes first in the queue, but never ahead of the same owner's
                  older tasks. Where GPUShares exist, their maxPriority says how far it counts against other
                  namespaces. From -1000000000 to 1000000000; the default is 0. May be changed.
                type: integer
                minimum: -1000000000
                maximum: 1000000000
              preemptible:
                description: Lets a waiting task of a higher priority take its GPUs. Its worker then gets SIGTERM
                  and its grace, and it queues again in its old place, at no cost of a retry.
                type: boolean
                x-kubernetes-validations:
                - {rule: "self == oldSelf", message: preemptible cannot change; create a new TaskWorker instead}
              keepPod:
                description: With false, the pod of a worker that has succeeded is deleted at once. That loses
                  its log, and frees its GPUs sooner. The default is true.
                type: boolean
                x-kubernetes-validations:
                - {rule: "self == oldSelf", message: keepPod cannot change; create a new TaskWorker instead}
              timeouts:
                description: Limits in seconds, each from 1 to 315360000 (ten years). A timeout
                  stops the worker, but releases nothing until it has settled.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-validations:
                - {rule: "self == oldSelf", message: "timeouts cannot change; set cancel to stop this TaskWorker, or create a new one"}
                properties:
                  queueSeconds:
                    {description: How long it may wait for a grant., type: integer, minimum: 1, maximum: 315360000}
                  startSeconds:
                    {description: "How long an attempt may take from grant to start. Without it, pulls and init containers take as long as they need.", type: integer, minimum: 1, maximum: 315360000}
                  runSeconds:
                    {description: How long an attempt's worker may run., type: integer, minimum: 1, maximum: 315360000}
              cancel:
                description: Set to true to stop the task. It cannot be undone.
                type: boolean
              ttlSecondsAfterFinished:
                description: Deletes the TaskWorker this long after its final phase or, with staging,
                  its receipt. From 0 to 315360000 (ten years). Without it, it is kept. May be changed.
                type: integer
                minimum: 0
                maximum: 315360000
          # There is no observedGeneration: `kubectl wait` would stall after an edit of the TTL.
          status:
            description: What has happened so far. Written by the controller alone.
            type: object
            properties:
              phase:
                description: Succeeded, Failed and Cancelled are final, and imply Settled. Fenced
                  means that the worker may still run, so it keeps its GPUs and its owner's turn.
                type: string
                enum: [Queued, Reserved, Starting, Running, Settling, Fenced, Succeeded, Failed, Cancelled]
              reason: &reason {description: "Why, in one word for programs.", type: string, maxLength: 256}
              message: &message {description: "Why, in a sentence for people.", type: string, maxLength: 4096}
              blockedBy:
                description: The TaskWorker that it waits for, as namespace/name, with the reasons
                  BehindOwner, OwnerFenced, GPUsFenced and Preempting.
                type: string
                maxLength: 317
              failedMember:
                description: With several nodes, the member whose failure stopped the others in the
                  latest attempt, once that has settled.
                type: integer
                minimum: 0
                maximum: 63
              conditions:
                description: Admitted (it was granted resources), Completed (the worker exited with 0 unasked),
                  Staged (its result is durable; with staging only), Settled (its processes are proven
                  gone) and, from then on, Published and Accepted (as the receipt says).
                type: array
                maxItems: 16
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [type]
                items:
                  type: object
                  required: [type, status]
                  properties:
                    type: {description: Which fact this is., type: string, maxLength: 64}
                    status: {description: Whether it holds., type: string, enum: ["True", "False", Unknown]}
                    reason: *reason
                    message: *message
                    lastTransitionTime: {description: When its status last changed., type: string, format: date-time}
              specHash:
                {description: A hash of the immutable fields of the spec as first seen., type: string, maxLength: 64}
              requestedGPUs:
                {description: The GPUs that resource_spec asks for on each node at this site., type: integer, minimum: 0, maximum: 4096}
              allocation:
                description: The latest grant. It stays here after its release.
                type: object
                properties:
                  R:
                    description: The grant as a Flux resource set, version 1 (RFC 20).
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  node: &node {description: The granted node., type: string, maxLength: 253}
                  rank: &rank {description: The node's rank in R., type: integer, minimum: 0, maximum: 2147483647}
                  gpus: &gpus
                    description: The granted GPU IDs, such as "0-1,3". Where the kubelet picks the
                      devices, these are slots and not device indices.
                    type: string
                    maxLength: 65536
                  cores: &cores
                    {description: "The granted core IDs, which count CPUs and pin none.", type: string, maxLength: 65536}
                  binding: &binding
                    {description: "Visibility or DRA. Without it, the kubelet picks the devices.", type: string, maxLength: 64}
                  devices: &devices
                    description: The granted devices, in the order in which the worker sees them.
                    type: array
                    maxItems: 4096
                    items:
                      type: object
                      properties:
                        id: {description: The GPU's ID in R., type: integer, minimum: 0, maximum: 2147483647}
                        name: {description: "Its UUID, or its index on the host.", type: string, maxLength: 128}
                  agent: &agent
                    {description: "The ID of the node agent that permits the worker's start, if one does.", type: string, maxLength: 128}
                  requests: &requests
                    description: What kube-scheduler counts for the whole pod. Zeros are left out.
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
                  peers:
                    description: With several nodes, those of members 1 and up. The fields beside this one are member 0's.
                    type: array
                    maxItems: 63
                    items:
                      type: object
                      properties: {node: *node, rank: *rank, gpus: *gpus, cores: *cores}
                  grantedAt: &grantedAt {description: When it was granted., type: string, format: date-time}
              reservation:
                description: What a reservation holds, until its first attempt takes that over.
                type: object
                properties:
                  node: *node
                  rank: *rank
                  gpus: *gpus
                  cores: *cores
                  binding: *binding
                  devices: *devices
                  agent: *agent
                  requests: *requests
                  expiresAt:
                    {description: When it ends if it has no template. Set once it is certain., type: string, format: date-time}
              reservationEndedAt:
                {description: When the reservation was taken over or let go. Any later wait in the queue counts from here., type: string, format: date-time}
              attempts:
                description: One entry for each pod, oldest first. Of those that were preempted, the last 64 stay.
                type: array
                maxItems: 1024
                items:
                  type: object
                  required: [number, podUID]
                  properties:
                    number: {description: Counts from 1. The pods of one attempt share it., type: integer, minimum: 0, maximum: 2147483647}
                    member: {description: Which of the attempt's pods this is. Absent for 0., type: integer, minimum: 0, maximum: 63}
                    podName: {description: The pod's name., type: string, maxLength: 253}
                    podUID: {description: "The pod's UID, by which an Attestation names the attempt.", type: string, maxLength: 128}
                    node: *node
                    rank: *rank
                    gpus: *gpus
                    cores: *cores
                    binding: *binding
                    devices: *devices
                    agent: *agent
                    requests: *requests
                    gpuUUIDs:
                      description: The GPUs that the worker had, from the node's agent.
                      type: array
                      maxItems: 4096
                      items: {type: string, maxLength: 128}
                    use:
                      description: What the node's agent measured while the worker ran. Set once it has settled.
                      type: object
                      properties:
                        utilisationPercent: {description: The mean over its time and its GPUs., type: integer, minimum: 0, maximum: 100}
                        peakMemoryMiB: {description: The most on any one GPU., type: integer, minimum: 0, maximum: 2147483647}
                    systemUUID: {description: The computer behind the node's name., type: string, maxLength: 128}
                    bootID: {description: Which boot of that computer., type: string, maxLength: 128}
                    nodeResourceVersion:
                      {description: The version of the Node that gave systemUUID and bootID., type: string, maxLength: 20}
                    nodeReplaced:
                      {description: "Another computer took the node's name, so its reports prove nothing.", type: boolean}
                    grantedAt: *grantedAt
                    startedAt: {description: When the worker started., type: string, format: date-time}
                    finishedAt: {description: When the worker ended., type: string, format: date-time}
                    exitCode: {description: The worker's exit code., type: integer, minimum: -2147483648, maximum: 2147483647}
                    signal: {description: The signal that ended the worker., type: integer, minimum: -2147483648, maximum: 2147483647}
                    exitReason: {description: "The kubelet's word for the exit, such as OOMKilled.", type: string, maxLength: 256}
                    result: &result
                      description: The staged file.
                      type: object
                      properties:
                        path: {description: Its path from the root of the staging volume., type: string, maxLength: 512}
                        size: {description: Its size in bytes., type: integer, format: int64, minimum: 0}
                        sha256: {description: "Its SHA-256, in hexadecimal.", type: string, maxLength: 64}
                    stagingError: {description: "Why nothing was staged, in one word.", type: string, maxLength: 256}
                    fenceReason: {description: "Why this pod is fenced, for as long as it is.", type: string, maxLength: 256}
                    fencedAt: {description: When its fence began. It stays if the fence lasted to the end., type: string, format: date-time}
                    freedAt:
                      {description: When the node's agent proved its processes gone. The evidence follows once it is known how the worker ended., type: string, format: date-time}
                    stop:
                      description: Why the pod is being stopped, or was.
                      type: object
                      properties:
                        reason: *reason
                        message: *message
                        at: {description: A worker that ended before this had not been told to stop., type: string, format: date-time}
                    failure:
                      description: Why the attempt failed. Set once it has settled.
                      type: object
                      properties:
                        reason: *reason
                        message: *message
                    evidence:
                      description: Why its processes are known to be gone. Set once it has settled.
                      type: object
                      required: [kind]
                      properties:
                        kind: {description: "AgentReport, KubeletReport, NeverBound, Reboot or Attestation.", type: string, maxLength: 64}
                        detail: {description: What was seen or attested., type: string, maxLength: 4096}
                        attestation: {description: The name of the Attestation., type: string, maxLength: 253}
                        at: {description: When it was recorded., type: string, format: date-time}
              preemption:
                description: The task that this one was last stopped for.
                type: object
                properties:
                  namespace: {description: That task's namespace., type: string, maxLength: 63}
                  name: {description: Its name., type: string, maxLength: 253}
                  uid: {description: Its UID., type: string, maxLength: 128}
                  nodes: {description: Where room is kept for it., type: array, maxItems: 64, items: {type: string, maxLength: 253}}
                  at: {description: When it asked., type: string, format: date-time}
                  count: {description: How often this task has been preempted in all., type: integer, minimum: 0, maximum: 2147483647}
              preempted:
                description: The last 16 tasks that were stopped for this one, as namespace/name.
                type: array
                maxItems: 16
                items: {type: string, maxLength: 317}
              result: *result
              receiptAt: {description: When the controller saw the receipt., type: string, format: date-time}
              gpuSeconds:
                description: GPUs times the seconds that they were held, over all settled attempts.
                type: integer
                format: int64
                minimum: 0
              finishedAt: {description: When it reached its final phase., type: string, format: date-time}
