# This chart installs up to three components. docs/guide-platform.md walks through the setup.
#   The collector records pods from outside. It is on by default.
#   The injector is an admission webhook that adds the sidecar to workloads.
#   The viewer is a read-only web interface to the recorded runs.

# Required. The image that you built from the Dockerfile.
image: ""
imagePullPolicy: IfNotPresent
# The names of the Secrets for pulling that image.
imagePullSecrets: []

# Where the recordings are kept: an fsspec URL, such as s3://runs. Set either this or storeClaim.
store: ""
# The name of a Secret with the store's credentials. Its keys become environment variables.
storeSecret: ""
# The name of a PersistentVolumeClaim to use as the store. With more than one collector, the claim
# must be ReadWriteMany. Injected sidecars cannot use it: give them injector.settings.store.
storeClaim: ""
# If a private CA signed the store's certificate: the name of a ConfigMap that has the CA's
# certificate under the key ca.crt.
storeCa: ""
# Set this on OpenShift. The chart's pods and the injected sidecars then let OpenShift choose their
# user, fsGroup and seccomp profile.
openshift: false

# The admission webhook. It adds the sidecar to workloads in namespaces that have the label
# jobtape/inject=true. Each of those namespaces needs its own copy of storeSecret and storeCa.
injector:
  enabled: false
  # The sidecars store only output files and checkpoints, and get no RBAC permissions.
  # The collector records the logs, specs and events.
  filesOnly: false
  # Other settings of `jobtape inject`, written as in a config file, such as {sync-interval: 30}.
  settings: {}
  # The service accounts that get the sidecar's RBAC permissions in each namespace of `namespaces`.
  # If the list is empty, every service account in those namespaces gets them.
  serviceAccounts: []
  replicas: 2
  # The resources of the webhook's own pods, and not of the sidecars.
  resources:
    requests: {cpu: 50m, memory: 96Mi}
    limits: {memory: 256Mi}

# The read-only web viewer, behind the Service RELEASE-viewer. If you enable it, you must also set
# tokenSecret or proxyLogin.
viewer:
  enabled: false
  # The name of a Secret that has the sign-in token under the key `token`.
  tokenSecret: ""
  # Do not ask for a token, because a proxy in front of the viewer authenticates users. Make sure
  # that only this proxy can reach the Service.
  proxyLogin: false
  # Serve the viewer under this path, such as /jobtape. A proxy must not strip the prefix.
  pathPrefix: ""
  # The host names that browsers use to reach the viewer. If the list is empty and tokenSecret is
  # set, the viewer accepts any host name.
  hosts: []
  # The name of a Secret with read-only credentials for the store. By default, the viewer uses the
  # top-level storeSecret.
  storeSecret: ""
  # Annotations for the viewer's service account, such as those of a cloud's workload identity.
  serviceAccountAnnotations: {}
  replicas: 1
  resources:
    requests: {cpu: 100m, memory: 200Mi}
    limits: {memory: 512Mi}

collector:
  enabled: true

# How the collector runs.
#   statefulset: `shards` pods divide the recorded pods among them, and read logs through the API.
#   daemonset: one pod on each node reads that node's log files. This needs hostPath mounts.
shape: statefulset
shards: 1
# For the daemonset: the folder on each node that has the pods' logs.
logDir: /var/log/pods

# The namespaces to record. The collector gets a Role in each, the injected sidecars get their
# permissions in each, and the viewer shows only these.
# If the list is empty, the collector records all namespaces with a ClusterRole, the viewer shows
# them all, and the injected sidecars get no permissions.
namespaces: []
# A label selector, such as team=vision. The collector records only the pods that match it.
selector: ""
# How often the collector writes a running pod's new data to the store, in seconds.
syncInterval: 60

# Have the collector record the use of CPU, memory, disks and GPUs. For this, the daemonset mounts
# the node's /sys/fs/cgroup.
monitorResources: true
# Let the collector read resource use from the kubelets. This adds a ClusterRole with `get` on
# nodes/stats. With null, it is on only if `namespaces` is empty, since the collector then has a
# ClusterRole anyway.
kubeletStats: null
# Do not verify the kubelets' certificates. Set this if the cluster's CA has not signed them.
kubeletInsecureTls: false
# The address of dcgm-exporter, which reports GPU use, such as http://{host}:9400/metrics, where
# {host} stands for the node's address. By default, the collector finds it by its pods' labels.
dcgmUrl: ""
# How long a run may make no progress before the collector reports it as stalled: a duration such
# as 30m, auto to learn the limit from the run's own pauses, or "off".
stallAfter: auto

# To get notifications: the name of a Secret that has the receiver's URL, such as a Slack webhook,
# under the key `url`.
notifySecret: ""
# Which changes of a run to send. If the list is empty, every change of status is sent. Most teams
# want [problems].
notifyOn: []
# The viewer's address, including any pathPrefix. Notifications link to it.
baseUrl: ""
# The name of a ConfigMap that has your own diagnosis rules under the key `rules.yaml`. The
# collector and the viewer use them. See docs/rules.md.
rulesConfigMap: ""
# The port on which the collector serves /metrics and /healthz.
metricsPort: 9090

# The kinds of workload that the collector may read and store as the owners of pods, by API group.
# Add the kinds of your operators, for example:
#   kubeflow.org: [pytorchjobs]
owners:
  batch: [jobs, cronjobs]
  apps: [replicasets, deployments, statefulsets, daemonsets]

# Annotations for the collector's service account, such as those of a cloud's workload identity.
serviceAccountAnnotations: {}
# Extra labels and environment variables for the pods of the collector and the viewer.
podLabels: {}
env: []
# The collector's resources.
resources:
  requests: {cpu: 100m, memory: 200Mi}
  limits: {memory: 512Mi}
# The next three apply to the pods of the collector, the webhook and the viewer.
nodeSelector: {}
# If the list is empty, the collector's daemonset tolerates every taint.
tolerations: []
priorityClassName: ""
