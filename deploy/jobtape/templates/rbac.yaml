{{- if include "jobtape.hasCollector" . }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "jobtape.name" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "jobtape.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.serviceAccountAnnotations }}
{{- $name := printf "%s-%s" (include "jobtape.name" .) .Release.Namespace }}
{{- $kind := empty .Values.namespaces | ternary "ClusterRole" "Role" }}
{{- range $namespace := .Values.namespaces | default (list "") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ $name }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "jobtape.labels" $ | nindent 4 }}
rules: {{- include "jobtape.rules" $ | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ $name }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "jobtape.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "jobtape.name" $ }}
    namespace: {{ quote $.Release.Namespace }}
{{- end }}
{{- $chosen := kindIs "bool" .Values.kubeletStats }}
{{- if and .Values.monitorResources ($chosen | ternary .Values.kubeletStats (empty .Values.namespaces)) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-stats
  labels: {{- include "jobtape.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [nodes/stats]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}-stats
  labels: {{- include "jobtape.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $name }}-stats
subjects:
  - kind: ServiceAccount
    name: {{ include "jobtape.name" . }}
    namespace: {{ quote .Release.Namespace }}
{{- end }}
{{- end }}
