{{- /* Helm never upgrades what is in a chart's crds/ folder, so these are ordinary resources. */}}
{{- $values := include "taskworker.values" . | fromYaml }}
{{- if $values.manageCRDs }}
{{- range $path, $_ := .Files.Glob "definitions/*.yaml" }}
{{- range $.Files.Get $path | splitList "\n---\n" }}
{{- $crd := fromYaml . }}
---
apiVersion: {{ $crd.apiVersion }}
kind: {{ $crd.kind }}
metadata:
  name: {{ $crd.metadata.name }}
  labels: {{- include "taskworker.labelsWith" (list $ $crd.metadata.labels) | nindent 4 }}
  annotations:
    # Deleting a CRD deletes all of its objects, and with them the record of every fence.
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
{{- range $key, $value := omit $crd "apiVersion" "kind" "metadata" }}
{{ $key }}: {{- toPrettyJson $value | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
