{{- /*
A value enters CEL only as a JSON literal, so it stays text. A template is judged once, when it
arrives, and a priority when it rises; so a stricter policy never blocks an update of an older task.
*/ -}}
{{- $policy := (include "taskworker.values" . | fromYaml).sitePolicy }}
{{- $limitsHostPaths := or $policy.forbidHostPaths $policy.hostPaths }}
{{- $limitsPriority := hasKey $policy "maxPriority" }}
{{- if or $policy.images $policy.serviceAccounts $policy.priorityClasses $limitsHostPaths $limitsPriority }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: taskworker-site
  labels: {{- include "taskworker.labels" . | nindent 4 }}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [taskworker.dev], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [taskworkers]}
  variables:
  - name: newTemplate
    expression: has(object.spec.template) && (oldObject == null || !has(oldObject.spec.template))
  # A template keeps its nulls, which mean the same as an absent field.
  - name: pod
    expression: "variables.newTemplate ? dyn(object).spec.template.spec : dyn({})"
  - name: volumes
    expression: "variables.pod.?volumes.orValue(null) == null ? [] : variables.pod.volumes"
  {{- with $policy.images }}
  - name: allowedImages
    expression: {{ toJson . | toJson }}
  - name: initContainers
    expression: "variables.pod.?initContainers.orValue(null) == null ? [] : variables.pod.initContainers"
  - name: images
    expression: >-
      (variables.pod.?containers.orValue([]) + variables.initContainers).map(c, c.?image.orValue('')) +
      variables.volumes.filter(v, v.?image.orValue(null) != null).map(v, v.image.?reference.orValue(''))
  # What follows a repository is a tag or a digest. With a slash, it would be a registry's port.
  - name: refusedImages
    expression: >-
      variables.images.filter(image, !variables.allowedImages.exists(allowed,
      image == allowed || (image.startsWith(allowed) && !image.contains('..') &&
      (allowed.endsWith('/') || image.substring(size(allowed)).matches('^[:@][^/]+$')))))
  {{- end }}
  {{- with $policy.serviceAccounts }}
  - name: allowedAccounts
    expression: {{ toJson . | toJson }}
  # The API server falls back on the deprecated field.
  - name: account
    expression: >-
      [variables.pod.?serviceAccountName.orValue(null), variables.pod.?serviceAccount.orValue(null), dyn('default')]
      .filter(name, name != null && name != '')[0]
  {{- end }}
  {{- if $limitsHostPaths }}
  {{- $folders := list }}
  {{- range $policy.hostPaths }}{{ $folders = append $folders (printf "%s/" (clean . | trimSuffix "/")) }}{{ end }}
  - name: allowedFolders
    expression: {{ toJson $folders | toJson }}
  - name: refusedPaths
    expression: >-
      variables.volumes.filter(v, v.?hostPath.orValue(null) != null).map(v, v.hostPath.?path.orValue(''))
      .filter(path, (path + '/').contains('/../') ||
      !variables.allowedFolders.exists(folder, (path + '/').startsWith(string(folder))))
  {{- end }}
  {{- with $policy.priorityClasses }}
  - name: allowedClasses
    expression: {{ toJson . | toJson }}
  - name: priorityClass
    expression: variables.pod.?priorityClassName.orValue(null)
  {{- end }}
  validations:
  {{- if $policy.images }}
  - expression: size(variables.refusedImages) == 0
    reason: Forbidden
    messageExpression: >-
      'this site does not allow the image ' + string(variables.refusedImages[0]) + '; use one from: ' +
      variables.allowedImages.join(', ')
  {{- end }}
  {{- if $policy.serviceAccounts }}
  - expression: "!variables.newTemplate || variables.account in variables.allowedAccounts"
    reason: Forbidden
    messageExpression: >-
      'this site does not allow the service account ' + string(variables.account) +
      '; set serviceAccountName to one of: ' + variables.allowedAccounts.join(', ')
  {{- end }}
  {{- if $limitsHostPaths }}
  - expression: size(variables.refusedPaths) == 0
    reason: Forbidden
    messageExpression: >-
      'this site does not allow the host path ' + string(variables.refusedPaths[0]) +
      '; use a PersistentVolumeClaim'
      {{- if $policy.hostPaths }} + ', or a path under: ' + variables.allowedFolders.join(', '){{ end }}
  {{- end }}
  {{- if $policy.priorityClasses }}
  - expression: >-
      variables.priorityClass == null || variables.priorityClass == '' ||
      variables.priorityClass in variables.allowedClasses
    reason: Forbidden
    messageExpression: >-
      'this site does not allow the priority class ' + string(variables.priorityClass) +
      '; leave it out, or use one of: ' + variables.allowedClasses.join(', ')
  {{- end }}
  {{- if $limitsPriority }}
  - expression: >-
      object.spec.?priority.orValue(0) <= {{ int64 $policy.maxPriority }} ||
      (oldObject != null && object.spec.?priority.orValue(0) <= oldObject.spec.?priority.orValue(0))
    reason: Forbidden
    message: this site allows a spec.priority of at most {{ int64 $policy.maxPriority }}
  {{- end }}
---
{{ include "taskworker.policyBinding" (list . "taskworker-site") }}
{{- end }}
