# What the CRDs cannot say by themselves. These go wherever the CRDs go.
#
# The API server drops an unknown key in silence unless the client asks for strict validation, so
# `resourceSpec` would run with no GPU. The CRDs therefore keep such keys, and this refuses them.
# It reads the known ones from the CRD itself, and also which cannot be added or removed later.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: taskworker-known-fields
spec:
  paramKind: {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition}
  matchConstraints:
    resourceRules:
    - apiGroups: [taskworker.dev]
      apiVersions: ["*"]
      operations: [CREATE, UPDATE]
      resources: [taskworkers, gpushares, nodeinventories, attestations]
  matchConditions:
  - name: spec-is-written
    expression: oldObject == null || object.metadata.generation != oldObject.metadata.generation
  - name: its-own-definition
    expression: params.spec.names.kind == request.kind.kind
  variables:
  - name: schema
    expression: params.spec.versions[0].schema.openAPIV3Schema.properties
  # The controller checks the keys of a template, of resource_spec and of constraints.
  - name: places
    expression: >-
      [[dyn(''), object, variables.schema]] + (!has(object.spec) ? [] :
      [[dyn('spec.'), object.spec, variables.schema.spec.properties]] +
      ['timeouts', 'staging', 'reservation', 'receipt']
      .filter(key, key in object.spec && key in variables.schema.spec.properties)
      .map(key, [dyn('spec.' + key + '.'), object.spec[key], variables.schema.spec.properties[key].properties]) +
      object.spec.?reservation.?tolerations.orValue([]).map(each, [dyn('spec.reservation.tolerations[].'), each,
      variables.schema.spec.properties.reservation.properties.tolerations.items.properties]))
  - name: complaints
    expression: >-
      variables.places.filter(place, place[1].exists(key, !(key in place[2]))).map(place,
      'unknown field ' + strings.quote(string(place[0]) + string(place[1].filter(key, !(key in place[2]))[0])) +
      '; check its spelling and its indentation. The fields there are: ' +
      place[2].map(key, string(key)).join(', '))
  - name: addedOrRemoved
    expression: >-
      oldObject == null || request.kind.kind != 'TaskWorker' ? [] :
      variables.schema.spec.properties.filter(key, (key in object.spec) != (key in oldObject.spec) &&
      variables.schema.spec.properties[key][?'x-kubernetes-validations'].orValue([])
      .exists(each, each.rule == 'self == oldSelf'))
  validations:
  - expression: size(variables.addedOrRemoved) == 0
    messageExpression: >-
      variables.addedOrRemoved.map(key, string(key) + ' cannot change').join(', ') + '; create a new TaskWorker instead'
    message: this field cannot change; create a new TaskWorker instead
  - expression: size(variables.complaints) == 0
    messageExpression: string(variables.complaints[0])
    message: it has an unknown field; see kubectl explain
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: taskworker-known-fields
spec:
  policyName: taskworker-known-fields
  validationActions: [Deny]
  paramRef:
    selector: {matchLabels: {taskworker.dev/known-fields: enforced}}
    parameterNotFoundAction: Allow
---
# A new leader rebuilds who holds what from these labels and annotations, so a forged one could
# fence any node. Whoever may write a TaskWorker's status is trusted with that already.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: taskworker-worker-marks
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}
    - {apiGroups: [resource.k8s.io], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [resourceclaims]}
  variables:
  - name: marked
    expression: >-
      ['taskworker.dev/task-uid', 'taskworker.dev/placeholder'].exists(name,
      object.metadata.?labels[?name].hasValue() && (oldObject == null ||
      object.metadata.labels[name] != oldObject.metadata.?labels[?name].orValue(null))) ||
      ['assignment', 'settled', 'uuids', 'avoided-nodes', 'rendezvous'].exists(name,
      object.metadata.?annotations[?'taskworker.dev/' + name].orValue(null) !=
      (oldObject == null ? null : oldObject.metadata.?annotations[?'taskworker.dev/' + name].orValue(null)))
  - name: permits
    expression: >-
      (object.spec.containers + object.spec.?initContainers.orValue([]))
      .map(each, each.?resources.?limits[?'taskworker.dev/permit'].orValue('0')).filter(amount, amount != '0')
  validations:
  - expression: >-
      !variables.marked || authorizer.group('taskworker.dev').resource('taskworkers')
      .subresource('status').check('update').allowed()
    reason: Forbidden
    message: >-
      only the TaskWorker controller sets the labels taskworker.dev/task-uid and
      taskworker.dev/placeholder, and the annotations under taskworker.dev/;
      leave them out or as they are, and create a TaskWorker to get a worker
  # Or one pod could take all of a node's permits, also by a LimitRange's default.
  - expression: >-
      oldObject != null || request.kind.kind != 'Pod' || size(variables.permits) == 0 ||
      (variables.marked && variables.permits == ['1'])
    reason: Forbidden
    message: the resource taskworker.dev/permit is for the controller to ask for; remove it
  # A backup tool has every right, and its copy of a worker's pod would run the command again.
  - expression: >-
      !variables.marked || oldObject != null || request.kind.kind != 'Pod' ||
      object.metadata.?labels[?'taskworker.dev/placeholder'].hasValue() ||
      object.spec.?schedulingGates.orValue([]).exists(gate, gate.name == 'taskworker.dev/settlement')
    reason: Forbidden
    message: a worker's pod runs once, and cannot be copied or restored; create a TaskWorker instead
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: taskworker-worker-marks
spec:
  policyName: taskworker-worker-marks
  validationActions: [Deny]
