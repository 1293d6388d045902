apiVersion: v1
kind: ConfigMap
metadata: {name: proctor-settings, namespace: {{ .Release.Namespace }}}
data:
  settings.json: {{ include "proctor.settings" . | quote }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: proctor-build, namespace: {{ include "proctor.builds" . }}}
data:
  authorities.pem: {{ .Values.internet.authorities | default "" | quote }}
  registries.conf: |
    # A short name means Docker Hub, as it does to Docker.
    unqualified-search-registries = ["docker.io"]
    {{- range $registry, $mirror := .Values.builds.mirrors }}
    [[registry]]
    location = {{ quote $registry }}
    mirror = [{location = {{ quote $mirror }}, insecure = {{ has (splitList "/" $mirror | first) $.Values.registry.plainHttp }}}]
    {{- end }}
    {{- range .Values.registry.plainHttp }}
    [[registry]]
    location = {{ quote . }}
    insecure = true
    {{- end }}
{{- if not .Values.registry.existingSecret }}
{{- $login := printf "%s:%s" .Values.registry.username (required "Set `registry.password` or `registry.existingSecret`." .Values.registry.password) }}
{{- $auths := dict (splitList "/" .Values.registry.repository | first) (dict "auth" (b64enc $login)) }}
{{- range list .Release.Namespace (include "proctor.tasks" .) (include "proctor.builds" .) }}
---
apiVersion: v1
kind: Secret
metadata: {name: proctor-registry, namespace: {{ . }}}
type: kubernetes.io/dockerconfigjson
data:
  .dockerconfigjson: {{ dict "auths" $auths | toJson | b64enc }}
{{- end }}
{{- end }}
