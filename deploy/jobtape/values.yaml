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
# A ConfigMap whose key ca.crt has the authority that signed the store's certificate.
storeCa: ""
# Leave the user, the fsGroup and the seccomp profile to OpenShift, in the sidecars too.
openshift: false

# The admission webhook. It adds the sidecar in namespaces with the label jobtape/inject=true,
# each of which needs its own storeSecret and storeCa.
injector:
  enabled: false
  # The sidecars store only files, and get no rights. The collector records the rest.
  filesOnly: false
  # Settings of `jobtape inject`, named as in a config file, such as {sync-interval: 30}.
  settings: {}
  # The accounts that get the sidecar's rights in each of `namespaces`. With none, all there do.
  serviceAccounts: []
  replicas: 2
  resources:
    requests: {cpu: 50m, memory: 96Mi}
    limits: {memory: 256Mi}

# The read-only web viewer, behind the Service RELEASE-viewer. It needs tokenSecret or proxyLogin.
viewer:
  enabled: false
  # A Secret whose key `token` readers sign in with.
  tokenSecret: ""
  # Ask for no token. Only a proxy that does the login must be able to reach the Service.
  proxyLogin: false
  pathPrefix: ""  # such as /jobtape; a proxy must pass it on
  hosts: []  # the names by which browsers reach it; with a token and none here, any name will do
  storeSecret: ""  # keys that can only read; by default, storeSecret
  serviceAccountAnnotations: {}  # for a cloud's workload identity
  replicas: 1
  resources:
    requests: {cpu: 100m, memory: 200Mi}
    limits: {memory: 512Mi}

collector:
  enabled: true

# statefulset: shards that read the log API. daemonset: one on each node, reading its files.
shape: statefulset
shards: 1
logDir: /var/log/pods  # on the node, for the daemonset

# With none, the collector records all, under a ClusterRole. Otherwise it gets a Role in each.
# Injected sidecars get their rights only in those that are listed, and the viewer shows only those.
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
baseUrl: ""  # the address of the viewer, with its prefix, to which notifications link
# A ConfigMap whose key `rules.yaml` has your own signatures, for notifications and the viewer.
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
