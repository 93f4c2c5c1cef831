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

# A Secret whose key `url` is the webhook that is told of each change of a run's status.
notifySecret: ""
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
