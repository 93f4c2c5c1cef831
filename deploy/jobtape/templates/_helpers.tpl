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

{{/* Only what each shape asks for. None of it writes, and none of it is a Secret. */}}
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
