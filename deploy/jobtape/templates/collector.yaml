{{- if include "jobtape.hasCollector" . }}
{{- $sharded := eq .Values.shape "statefulset" }}
{{- $cgroups := and .Values.monitorResources (not $sharded) }}
{{- $store := include "jobtape.store" . }}
apiVersion: apps/v1
kind: {{ $sharded | ternary "StatefulSet" "DaemonSet" }}
metadata:
  name: {{ include "jobtape.name" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "jobtape.labels" . | nindent 4 }}
spec:
  {{- if $sharded }}
  replicas: {{ .Values.shards }}
  serviceName: {{ include "jobtape.name" . }}
  podManagementPolicy: Parallel
  {{- end }}
  selector:
    matchLabels: {{- include "jobtape.labels" . | nindent 6 }}
  template:
    metadata:
      {{- $onAzure := hasKey .Values.serviceAccountAnnotations "azure.workload.identity/client-id" }}
      {{- $identity := $onAzure | ternary (dict "azure.workload.identity/use" "true") dict }}
      labels: {{ merge (include "jobtape.labels" . | fromYaml) .Values.podLabels $identity | toJson }}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: {{ quote .Values.metricsPort }}
    spec:
      serviceAccountName: {{ include "jobtape.name" . }}
      enableServiceLinks: false
      priorityClassName: {{ quote .Values.priorityClassName }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      {{- if or $sharded .Values.tolerations }}
      tolerations: {{ toJson .Values.tolerations }}
      {{- else }}
      tolerations: [{operator: Exists}]
      {{- end }}
      {{- with .Values.imagePullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      securityContext:
        {{- if not .Values.openshift }}
        seccompProfile: {type: RuntimeDefault}
        {{- end }}
        {{- if $sharded }}
        runAsNonRoot: true
        {{- if and .Values.storeClaim (not .Values.openshift) }}
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        {{- end }}
        {{- else }}
        runAsUser: 0  # root owns the node's log files, so it needs no capability to read them
        {{- end }}
      containers:
        - name: collector
          image: {{ required "Set image to the one that you built from the Dockerfile." .Values.image | quote }}
          imagePullPolicy: {{ .Values.imagePullPolicy }}
          args:
            - collect
            - {{ include "jobtape.literal" (print "--store=" $store) }}
            - --sync-interval={{ .Values.syncInterval }}
            - --metrics-port={{ .Values.metricsPort }}
            {{- range .Values.namespaces }}
            - --namespace={{ . }}
            {{- else }}
            - --all-namespaces
            {{- end }}
            {{- with .Values.selector }}
            - {{ include "jobtape.literal" (print "--selector=" .) }}
            {{- end }}
            {{- if .Values.rulesConfigMap }}
            - --rules=/etc/jobtape/rules.yaml
            {{- end }}
            {{- with .Values.notifyOn }}
            - {{ include "jobtape.literal" (print "--notify-on=" (join "," .)) }}
            {{- end }}
            {{- with .Values.baseUrl }}
            - {{ include "jobtape.literal" (print "--base-url=" .) }}
            {{- end }}
            {{- /* YAML reads a bare off as false. */}}
            {{- $stallAfter := .Values.stallAfter | toString | replace "false" "off" }}
            {{- if not (has $stallAfter (list "auto" "<nil>")) }}
            - {{ include "jobtape.literal" (print "--stall-after=" $stallAfter) }}
            {{- end }}
            {{- if not .Values.monitorResources }}
            - --no-monitor-resources
            {{- end }}
            {{- if .Values.kubeletInsecureTls }}
            - --kubelet-insecure-tls
            {{- end }}
            {{- with .Values.dcgmUrl }}
            - {{ include "jobtape.literal" (print "--dcgm-url=" .) }}
            {{- end }}
            {{- if $sharded }}
            - --shard=$(SHARD)/{{ .Values.shards }}
            {{- else }}
            - --node=$(NODE)
            - --log-source=files
            {{- end }}
          env:
            {{- if $sharded }}
            - name: SHARD
              valueFrom: {fieldRef: {fieldPath: "metadata.labels['apps.kubernetes.io/pod-index']"}}
            {{- else }}
            - name: NODE
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            {{- end }}
            {{- if $cgroups }}
            - {name: JOBTAPE_CGROUP_DIR, value: /var/run/jobtape/cgroup}
            {{- end }}
            {{- with .Values.notifySecret }}
            - name: JOBTAPE_NOTIFY
              valueFrom: {secretKeyRef: {name: {{ quote . }}, key: url}}
            {{- end }}
            {{- include "jobtape.storeEnv" . | nindent 12 }}
          {{- with .Values.storeSecret }}
          envFrom: [{secretRef: {name: {{ quote . }}}}]
          {{- end }}
          ports: [{name: metrics, containerPort: {{ .Values.metricsPort }}}]
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 30
            timeoutSeconds: 10
            failureThreshold: 10
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: spool, mountPath: /tmp}
            {{- if not $sharded }}
            - {name: logs, mountPath: /var/log/pods, readOnly: true}
            {{- end }}
            {{- if $cgroups }}
            - {name: cgroups, mountPath: /var/run/jobtape/cgroup, readOnly: true}
            {{- end }}
            {{- if .Values.storeClaim }}
            - {name: store, mountPath: /store}
            {{- end }}
            {{- include "jobtape.settingMounts" . | nindent 12 }}
      volumes:
        {{- include "jobtape.storeVolumes" . | nindent 8 }}
        - {name: spool, emptyDir: {}}
        {{- if not $sharded }}
        - {name: logs, hostPath: {path: {{ quote .Values.logDir }}, type: Directory}}
        {{- end }}
        {{- if $cgroups }}
        - {name: cgroups, hostPath: {path: /sys/fs/cgroup, type: Directory}}
        {{- end }}
{{- end }}
