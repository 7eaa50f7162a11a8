# Null, empty and omitted all mean the default that is shown here.

# No image is published: build the Dockerfile, and push it to a registry of yours.
image:
  registry: localhost
  repository: taskworker
  # The chart's appVersion by default.
  tag: ""
  # Such as sha256:..., in place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
  # Names of Secrets in the release's namespace.
  pullSecrets: []
# Where tasks with staging get taskworker-run. The image above by default.
runnerImage: ""

# Grant nothing new, to drain. Running work settles as usual.
pauseAdmission: false
# managed, or passthrough to leave placement to Kubernetes.
admission: managed
# The entry of resource_spec for tasks that name no site.
site: ""
gpuResource: nvidia.com/gpu
# Where the leader's Lease is kept: the release's namespace by default. It is fixed at install.
leaseNamespace: ""
# Seconds until a silent leader is replaced.
leaseSeconds: 15
# The most time that a worker gets to stop in, and that another pod's GPUs are waited for.
maxGraceSeconds: 300
# A longer reservation expires after this long.
maxReservationSeconds: 3600
# How long a preemptible task runs before it can be preempted.
minRunSeconds: 30
attest:
  # End the fences on a deleted Node. Safe only if its machine is then gone.
  deletedNodes: false
  # End the fences on a silent node tainted out-of-service. Needs power fencing.
  outOfService: false
log:
  # debug, info, warn or error.
  level: info
  # text or json.
  format: text

# The agent runs on each node, where it proves workers gone and watches the GPUs.
agent:
  # By default it runs, unless the chart can see that the cluster would refuse it.
  enabled: null
  # Every Linux node by default.
  nodeSelector: {}
  # One that adds NVIDIA's libraries, where the default runtime does not.
  runtimeClassName: ""
  priorityClassName: ""
  # For k3s and RKE2, /run/k3s/containerd/containerd.sock. For CRI-O, /run/crio/crio.sock.
  runtimeSocket: /run/containerd/containerd.sock
  kubeletDir: /var/lib/kubelet

# What a TaskWorker may ask for. An empty list allows anything.
sitePolicy:
  # Folders (example.org/team/), repositories (example.org/trainer) or whole references.
  images: []
  # A template that names none uses "default".
  serviceAccounts: []
  # Refuse hostPath volumes, except those in hostPaths.
  forbidHostPaths: false
  # Folders on the node that may be mounted, with all below them. Any other is then refused.
  hostPaths: []
  # The highest spec.priority.
  maxPriority: null
  # Values for the template's priorityClassName, which may always be left out.
  priorityClasses: []

# Let only the controller remove its finalizer.
protectFinalizer: true
# Refuse to uninstall while anything is unsettled.
checkBeforeUninstall: true
# Install and upgrade what crds/ holds: the CRDs, two admission policies and a PriorityClass.
# An uninstall never removes them.
manageCRDs: true
# Add the role that FLARE's job launcher needs to write its Secrets.
flareLauncherRole: false

# These need the Prometheus Operator's CRDs, or Grafana's dashboard sidecar.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
alerts:
  enabled: false
  labels: {}
  # The age of the oldest queued task at which the queue counts as long.
  queueSeconds: 1800
dashboard:
  enabled: false
  labels: {}

# One leads, and the others stand by.
replicas: 2
# Memory grows with the cluster's pods and tasks, so there is no limit by default.
resources:
  requests:
    cpu: 50m
    memory: 64Mi
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
podLabels: {}
podAnnotations: {}
