{{- define "jobtape.name" -}}
{{ .Release.Name | trunc 40 | trimSuffix "-" }}-collector
{{- end }}

{{- define "jobtape.labels" -}}
app.kubernetes.io/name: jobtape-collector
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* The kubelet expands $(NAME) in an argument, and reads $$ as $. */}}
{{- define "jobtape.literal" -}}
{{ replace "$" "$$" . | quote }}
{{- end }}

{{/* The collector's RBAC rules: only what its shape needs. None allows a write or access to Secrets. */}}
{{- define "jobtape.rules" -}}
{{- $sharded := eq .Values.shape "statefulset" -}}
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [services, events]
  verbs: [list{{ if $sharded }}, watch{{ end }}]
{{- if $sharded }}
- apiGroups: [""]
  resources: [pods/log]
  verbs: [get]
{{- end }}
{{- if .Values.monitorResources }}
- apiGroups: [metrics.k8s.io]
  resources: [pods]
  verbs: [list]
{{- end }}
{{- range $group, $resources := .Values.owners }}
- apiGroups: [{{ quote $group }}]
  resources: {{ toJson $resources }}
  verbs: [get]
{{- end }}
{{- end }}

{{/* These use defaults, because an upgrade with --reuse-values lacks values that the older chart did not have. */}}
{{- define "jobtape.hasCollector" -}}
{{ if dig "enabled" true (.Values.collector | default dict) }}yes{{ end }}
{{- end }}

{{- define "jobtape.hasInjector" -}}
{{ if dig "enabled" false (.Values.injector | default dict) }}yes{{ end }}
{{- end }}

{{- define "jobtape.injector.name" -}}
{{ .Release.Name | trunc 40 | trimSuffix "-" }}-injector
{{- end }}

{{- define "jobtape.injector.labels" -}}
app.kubernetes.io/name: jobtape-injector
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "jobtape.hasViewer" -}}
{{ if dig "enabled" false (.Values.viewer | default dict) }}yes{{ end }}
{{- end }}

{{- define "jobtape.viewer.name" -}}
{{ .Release.Name | trunc 40 | trimSuffix "-" }}-viewer
{{- end }}

{{- define "jobtape.viewer.labels" -}}
app.kubernetes.io/name: jobtape-viewer
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* The fields of a pod's spec that the webhook and the viewer share. */}}
{{- define "jobtape.placement" -}}
enableServiceLinks: false
priorityClassName: {{ quote .Values.priorityClassName }}
nodeSelector: {{ toJson .Values.nodeSelector }}
tolerations: {{ toJson .Values.tolerations }}
{{- with .Values.imagePullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- end }}

{{/* The next four templates give the collector and the viewer access to the store and to the diagnosis rules. */}}
{{- define "jobtape.store" -}}
{{- if or (and .Values.storeClaim .Values.store) (not (or .Values.storeClaim (contains "://" .Values.store))) }}
{{- fail "The store must outlive the collector. Set either store, to a URL such as s3://runs, or storeClaim." }}
{{- end }}
{{- .Values.storeClaim | empty | ternary .Values.store "/store" }}
{{- end }}

{{- define "jobtape.storeEnv" -}}
{{- if .Values.storeCa }}
{{- range list "SSL_CERT_FILE" "AWS_CA_BUNDLE" "REQUESTS_CA_BUNDLE" }}
- {name: {{ . }}, value: /var/run/jobtape/ca/ca.crt}
{{- end }}
{{- end }}
{{- range .Values.env }}
- {{ toJson . }}
{{- end }}
{{- end }}

{{- define "jobtape.settingMounts" -}}
{{- if .Values.storeCa }}
- {name: ca, mountPath: /var/run/jobtape/ca, readOnly: true}
{{- end }}
{{- if .Values.rulesConfigMap }}
- {name: rules, mountPath: /etc/jobtape, readOnly: true}
{{- end }}
{{- end }}

{{- define "jobtape.storeVolumes" -}}
{{- with .Values.rulesConfigMap }}
- {name: rules, configMap: {name: {{ quote . }}}}
{{- end }}
{{- with .Values.storeCa }}
- {name: ca, configMap: {name: {{ quote . }}}}
{{- end }}
{{- with .Values.storeClaim }}
- {name: store, persistentVolumeClaim: {claimName: {{ quote . }}}}
{{- end }}
{{- end }}

{{/* The namespaced kinds that have a pod template, except Pod. A test checks this list against inject's table. */}}
{{- define "jobtape.workloads" -}}
"": [replicationcontrollers]
apps: [daemonsets, deployments, replicasets, statefulsets]
batch: [cronjobs, jobs]
batch.volcano.sh: [cronjobs, jobs]
jobset.x-k8s.io: [jobsets]
kubeflow.org: [jaxjobs, mpijobs, mxjobs, paddlejobs, pytorchjobs, tfjobs, xgboostjobs]
kubernetes.dask.org: [daskclusters, daskjobs, daskworkergroups]
leaderworkerset.x-k8s.io: [leaderworkersets]
ray.io: [rayclusters, rayjobs, rayservices]
sparkoperator.k8s.io: [scheduledsparkapplications, sparkapplications]
trainer.kubeflow.org: [trainingruntimes]
{{- end }}
