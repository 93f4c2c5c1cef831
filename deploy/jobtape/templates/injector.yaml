{{- if include "jobtape.hasInjector" . }}
{{- $name := include "jobtape.injector.name" . }}
{{- $injector := .Values.injector }}

{{- $settings := dict "image" (required "Set image to the one that you built from the Dockerfile." .Values.image) }}
{{- range $key, $value := dict "store" .Values.store "store-secret" .Values.storeSecret "store-ca" .Values.storeCa "image-pull-secret" .Values.imagePullSecrets "openshift" .Values.openshift "files-only" $injector.filesOnly }}
{{- if $value }}{{ $_ := set $settings $key $value }}{{ end }}
{{- end }}
{{- range $key, $value := $injector.settings }}
{{- $_ := set $settings (replace "_" "-" $key) $value }}
{{- end }}
{{- if not (contains "://" (get $settings "store")) }}
{{- fail "The sidecars need a store that every namespace can reach. Set store, or injector.settings.store, to a URL such as s3://runs." }}
{{- end }}

{{- /* An upgrade keeps the certificate, so the API server trusts both the old and the new pods. */}}
{{- $tls := dig "data" dict (lookup "v1" "Secret" .Release.Namespace $name) }}
{{- if not (hasKey $tls "ca.crt") }}
{{- $host := printf "%s.%s.svc" $name .Release.Namespace }}
{{- $authority := genCA "jobtape" 3650 }}
{{- $signed := genSignedCert $name nil (list $host) 3650 $authority }}
{{- $tls = dict "ca.crt" (b64enc $authority.Cert) "tls.crt" (b64enc $signed.Cert) "tls.key" (b64enc $signed.Key) }}
{{- end }}
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "jobtape.injector.labels" . | nindent 4 }}
data: {{ toJson $tls }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "jobtape.injector.labels" . | nindent 4 }}
data:
  config.yaml: {{ toJson $settings | toJson }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "jobtape.injector.labels" . | nindent 4 }}
spec:
  selector: {{- include "jobtape.injector.labels" . | nindent 4 }}
  ports: [{name: https, port: 443, targetPort: https}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "jobtape.injector.labels" . | nindent 4 }}
spec:
  replicas: {{ dig "replicas" 2 $injector }}
  selector:
    matchLabels: {{- include "jobtape.injector.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "jobtape.injector.labels" . | nindent 8 }}
      annotations:
        checksum/config: {{ print (toJson $settings) (get $tls "tls.crt") | sha256sum | quote }}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "jobtape.placement" . | nindent 6 }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "jobtape.injector.labels" . | nindent 14 }}
      securityContext:
        runAsNonRoot: true
        {{- if not .Values.openshift }}
        seccompProfile: {type: RuntimeDefault}
        {{- end }}
      containers:
        - name: injector
          image: {{ quote .Values.image }}
          imagePullPolicy: {{ .Values.imagePullPolicy }}
          args:
            - webhook
            - --config=/etc/jobtape/config.yaml
            - --with-rights={{ join "," .Values.namespaces }}
          ports: [{name: https, containerPort: 8443}]
          readinessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            periodSeconds: 2
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            periodSeconds: 30
            timeoutSeconds: 10
            failureThreshold: 5
          lifecycle:
            # The API server keeps calling a pod for a moment after the pod is told to stop.
            preStop: {exec: {command: [sleep, "3"]}}
          resources: {{ toJson ($injector.resources | default dict) }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/jobtape, readOnly: true}
            - {name: tls, mountPath: /var/run/jobtape/tls, readOnly: true}
      volumes:
        - {name: config, configMap: {name: {{ $name }}}}
        - {name: tls, secret: {secretName: {{ $name }}}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ $name }}-{{ .Release.Namespace }}
  labels: {{- include "jobtape.injector.labels" . | nindent 4 }}
webhooks:
  - name: inject.jobtape.internal
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 5
    clientConfig:
      service: {name: {{ $name }}, namespace: {{ quote .Release.Namespace }}, path: /mutate}
      caBundle: {{ get $tls "ca.crt" }}
    namespaceSelector:
      matchLabels: {jobtape/inject: "true"}
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: [kube-system, kube-public, kube-node-lease]
    objectSelector:
      matchExpressions:
        - key: app.kubernetes.io/name
          operator: NotIn
          values: [jobtape-collector, jobtape-injector, jobtape-viewer]
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
      {{- range $group, $resources := include "jobtape.workloads" . | fromYaml }}
      - apiGroups: [{{ quote $group }}]
        apiVersions: ["*"]
        resources: {{ toJson $resources }}
        operations: [CREATE, UPDATE]
        scope: Namespaced
      {{- end }}
{{- end }}
