# Proctor's image, built from the Dockerfile. Required.
image: ""
# For that image. Each must exist in the release's namespace, and in those of the tasks and the builds.
imagePullSecrets: []

# Where the tasks' images go. It must refuse anonymous pulls: an image's lower layers can hold a task's solution.
registry:
  # For example registry.example.org/proctor/tasks. Required.
  repository: ""
  username: ""
  password: ""
  # Or a kubernetes.io/dockerconfigjson Secret of this name in each of the three namespaces.
  existingSecret: ""
  # Registries, as host:port, that have no TLS.
  plainHttp: []

pools:
  # The operator, the store, the gateway and the runners.
  system: {nodeSelector: {}, tolerations: []}
  tasks:
    nodeSelector: {kubernetes.io/arch: amd64}
    tolerations: []
  # Models, and tasks that ask for GPUs.
  gpu:
    nodeSelector: {kubernetes.io/arch: amd64}
    tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
  # A build has SYS_ADMIN. Give builds nodes of their own if you do not trust every Dockerfile.
  builds:
    nodeSelector: {kubernetes.io/arch: amd64}
    tolerations: []

tasks:
  # For what a task.toml leaves out.
  defaults: {cpus: 1, memoryMb: 2048, storageMb: 10240}
  # A task's CPUs are its limit, and this share of them is its request. Below 1, a busy node can slow an agent.
  cpuRequestScale: 1
  gpuResource: nvidia.com/gpu
  # For example gvisor.
  runtimeClassName: null

patience:
  # Of one trial, after faults of the cluster.
  retries: 3
  # Each of these two waits ends in a fault.
  schedulingSeconds: 3600
  # From its scheduling, for a pod whose pull has failed.
  pullErrorSeconds: 120
  # A pod that Kubernetes holds to be well, and that is silent this long, has been broken by its agent. Keep it above
  # the time that the cluster takes to mark a lost node NotReady, which is 50 s by default.
  silenceSeconds: 120
  # For a task.toml that gives the agent no timeout.
  defaultAgentSeconds: 21600
  # The gateway repeats a model call for this long while its provider is busy or away. Then it is a fault.
  providerSeconds: 120

queue:
  # Trials that have pods at once, over all runs. Set it to what the tasks' pool can hold.
  taskSlots: 500
  # The most of those that one namespace other than Proctor's own can hold or wait for.
  teamSlots: 100

images:
  # Each task's image is at home on this many nodes, which its pods prefer.
  copies: 3
  # How long before a stage opens those nodes pull it.
  pullAheadSeconds: 21600

# The rules of the AllowList named `installation`. Trials reach nothing else but their model. For example:
# - registry: {kind: PyPI, url: "https://pypi.example.org/simple", downloads: ["https://files.example.org"]}
# - {host: "*.docs.example.org", phases: [Agent]}
allowList: []

gateway:
  replicas: 2
  # The gateway connects to public addresses only. Add the private ones of your mirrors, models and proxy. Any team
  # can send model calls to these.
  privateCidrs: []
  # The cluster's own ranges, if they are not private ones. This one is where GKE puts Services.
  clusterCidrs: [34.118.224.0/20]
  # Of packages, on each replica. Keep it below the request for storage, or a full node evicts the gateway first.
  cacheMb: 20480
  # Names that the cluster's DNS does not know, as in a pod's spec.
  hostAliases: []
  resources:
    requests: {cpu: 100m, memory: 256Mi, ephemeral-storage: 21Gi}
    limits: {memory: 4Gi}

# Stage II submissions, and `model.serve`. A stage can set its own gpus and concurrency.
submissions:
  gpus: 3
  concurrency: 10
  buildSeconds: 21600
  # What a team's Dockerfile may reach, written as an AllowList's hosts. It runs before any task is in sight.
  buildHosts: ["*"]
  startSeconds: 1800
  model: {cpus: 16, memoryMb: 131072, storageMb: 51200}
  # It counts towards the model's memory.
  sharedMemoryMb: 32768
  # The pod in which an agent's class runs.
  harness: {cpus: 1, memoryMb: 2048, storageMb: 2048}
  # Of all that one namespace uploads.
  quotaMb: 10240

# Where agents are installed from. Null means where conda, pip and npm look by themselves.
agentPackages: {conda: null, pypi: null, npm: null}

builds:
  # Of each kind: tasks, agents and models.
  parallel: 4
  # For example kata.
  runtimeClassName: null
  resources:
    requests: {cpu: "1", memory: 1Gi, ephemeral-storage: 20Gi}
    limits: {memory: 8Gi, ephemeral-storage: 500Gi}
  # Builds reach public addresses only. Add the private ones of your registries, mirrors and proxy.
  allowedCidrs: []
  # Where to pull base images first, such as {docker.io: mirror.example.org/hub}. Docker Hub limits anonymous pulls.
  mirrors: {}

internet:
  # An HTTP proxy for builds and the gateway, such as http://proxy.example.org:3128.
  proxy: null
  # PEM certificates to trust beside the usual ones.
  authorities: null

operator:
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 1Gi}

runner:
  resources:
    requests: {cpu: 100m, memory: 512Mi, ephemeral-storage: 2Gi}
    limits: {memory: 8Gi}

store:
  size: 100Gi
  storageClassName: null
  # A run's files are removed this many days after its end, unless a leaderboard may cite it. Null keeps all.
  retentionDays: null
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 2Gi}

monitoring:
  # Creates a PodMonitor and the alerts of files/alerts.yaml, for the Prometheus Operator.
  enabled: false
  labels: {}
