# The image that you built from the Dockerfile. Required.
image: ""
imagePullPolicy: IfNotPresent
imagePullSecrets: []  # names

# An fsspec URL, such as s3://runs. Required, unless storeClaim is given.
store: ""
# A Secret whose keys become the collector's environment: the store's credentials.
storeSecret: ""
# A volume claim to use as the store. Several collectors need it to be ReadWriteMany.
storeClaim: ""

# statefulset: shards that read the log API. daemonset: one on each node, reading its files.
shape: statefulset
shards: 1
logDir: /var/log/pods  # on the node, for the daemonset

# With none, all are recorded, under a ClusterRole. Otherwise each gets a Role.
namespaces: []
selector: ""
syncInterval: 60

# Record the use of CPU, memory, disks and GPUs. The daemonset then mounts the node's cgroups.
monitorResources: true
# Ask the kubelets for their stats, under a ClusterRole with `get` on nodes/stats. By default, only
# where `namespaces` is empty, since a ClusterRole is then needed anyway.
kubeletStats: null
kubeletInsecureTls: false  # for kubelets whose certificates the cluster's authority has not signed
dcgmUrl: ""  # such as http://{host}:9400/metrics; with none, dcgm-exporter is found by its labels
# How long a run may make no progress: a time such as 30m, auto or "off".
stallAfter: auto

# A Secret whose key `url` is the webhook that is told of the changes of runs.
notifySecret: ""
notifyOn: []  # with none, every status; most teams want [problems]
baseUrl: ""  # notifications link to this, plus /NAMESPACE/RUN
# A ConfigMap whose key `rules.yaml` has your own signatures, for the diagnosis in notifications.
rulesConfigMap: ""
metricsPort: 9090

# The owners of pods that may be read and stored, by API group. Add those of your operators:
#   kubeflow.org: [pytorchjobs]
owners:
  batch: [jobs, cronjobs]
  apps: [replicasets, deployments, statefulsets, daemonsets]

serviceAccountAnnotations: {}  # for a cloud's workload identity
podLabels: {}
env: []
resources:
  requests: {cpu: 100m, memory: 200Mi}
  limits: {memory: 512Mi}
nodeSelector: {}
tolerations: []  # the daemonset tolerates every taint unless some are given here
priorityClassName: ""
