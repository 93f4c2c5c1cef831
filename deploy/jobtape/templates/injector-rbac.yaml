{{- if include "jobtape.hasInjector" . }}
{{- $name := include "jobtape.injector.name" . }}
{{- $global := printf "%s-%s" $name .Release.Namespace }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "jobtape.injector.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $global }}
  labels: {{- include "jobtape.injector.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [limitranges]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $global }}
  labels: {{- include "jobtape.injector.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $global }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }}}

{{- /* The sidecars' permissions. A sidecar runs under its job's service account. */}}
{{- $role := printf "%s-sidecar-%s" (trimSuffix "-injector" $name) .Release.Namespace }}
{{- range $namespace := .Values.injector.filesOnly | default false | ternary list .Values.namespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $role }}
  namespace: {{ quote $namespace }}
  labels: {{- include "jobtape.injector.labels" $ | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [pods, services, events]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  - apiGroups: [metrics.k8s.io]
    resources: [pods]
    verbs: [get]
  {{- range $group, $resources := include "jobtape.workloads" $ | fromYaml }}
  - apiGroups: [{{ quote $group }}]
    resources: {{ toJson $resources }}
    verbs: [get]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $role }}
  namespace: {{ quote $namespace }}
  labels: {{- include "jobtape.injector.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $role }}}
subjects:
  {{- range $.Values.injector.serviceAccounts }}
  - {kind: ServiceAccount, name: {{ quote . }}, namespace: {{ quote $namespace }}}
  {{- else }}
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:serviceaccounts:{{ $namespace }}"}
  {{- end }}
{{- end }}
{{- end }}
