{{- if include "jobtape.hasViewer" . }}
{{- $name := include "jobtape.viewer.name" . }}
{{- $viewer := .Values.viewer }}
{{- $annotations := $viewer.serviceAccountAnnotations | default dict }}
{{- if not (or $viewer.tokenSecret $viewer.proxyLogin) }}
{{- fail "Any pod could read every log through the viewer. Set viewer.tokenSecret to a Secret whose key `token` readers sign in with, or viewer.proxyLogin if only a proxy that does the login can reach it." }}
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "jobtape.viewer.labels" . | nindent 4 }}
  annotations: {{ toJson $annotations }}
automountServiceAccountToken: false
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "jobtape.viewer.labels" . | nindent 4 }}
spec:
  selector: {{- include "jobtape.viewer.labels" . | nindent 4 }}
  ports: [{name: http, port: 80, targetPort: http}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "jobtape.viewer.labels" . | nindent 4 }}
spec:
  replicas: {{ dig "replicas" 1 $viewer }}
  selector:
    matchLabels: {{- include "jobtape.viewer.labels" . | nindent 6 }}
  template:
    metadata:
      {{- $onAzure := hasKey $annotations "azure.workload.identity/client-id" }}
      {{- $identity := $onAzure | ternary (dict "azure.workload.identity/use" "true") dict }}
      labels: {{ merge (include "jobtape.viewer.labels" . | fromYaml) .Values.podLabels $identity | toJson }}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "jobtape.placement" . | nindent 6 }}
      securityContext:
        runAsNonRoot: true
        {{- if not .Values.openshift }}
        seccompProfile: {type: RuntimeDefault}
        {{- end }}
      containers:
        - name: viewer
          image: {{ required "Set image to the one that you built from the Dockerfile." .Values.image | quote }}
          imagePullPolicy: {{ .Values.imagePullPolicy }}
          args:
            - serve
            - {{ include "jobtape.literal" (print "--store=" (include "jobtape.store" .)) }}
            - --host=
            {{- range .Values.namespaces }}
            - --namespace={{ . }}
            {{- end }}
            {{- with $viewer.pathPrefix }}
            - {{ include "jobtape.literal" (print "--path-prefix=" .) }}
            {{- end }}
            {{- if $viewer.proxyLogin }}
            - --proxy-login
            {{- end }}
            {{- if or $viewer.hosts (not $viewer.tokenSecret) }}
            {{- $service := printf "%s.%s" $name .Release.Namespace }}
            {{- range concat (list $name $service (print $service ".svc") (print $service ".svc.cluster.local")) ($viewer.hosts | default list) }}
            - {{ include "jobtape.literal" (print "--allow-host=" .) }}
            {{- end }}
            {{- end }}
            {{- if .Values.rulesConfigMap }}
            - --rules=/etc/jobtape/rules.yaml
            {{- end }}
          env:
            {{- with $viewer.tokenSecret }}
            - name: JOBTAPE_VIEWER_TOKEN
              valueFrom: {secretKeyRef: {name: {{ quote . }}, key: token}}
            {{- end }}
            {{- include "jobtape.storeEnv" . | nindent 12 }}
          {{- with $viewer.storeSecret | default .Values.storeSecret }}
          envFrom: [{secretRef: {name: {{ quote . }}}}]
          {{- end }}
          ports: [{name: http, containerPort: 8080}]
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 30
            timeoutSeconds: 10
            failureThreshold: 5
          resources: {{ toJson ($viewer.resources | default dict) }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            {{- if .Values.storeClaim }}
            - {name: store, mountPath: /store, readOnly: true}
            {{- end }}
            {{- include "jobtape.settingMounts" . | nindent 12 }}
      volumes:
        {{- include "jobtape.storeVolumes" . | nindent 8 }}
{{- end }}
