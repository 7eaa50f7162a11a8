# What the CRD leaves open, as of Kubernetes 1.34. It is there to catch misspelt keys and unquoted
# text. A key with no schema takes anything, and the API server has the last word.
text: &text {type: string}
texts: &texts {type: array, items: *text}
labels: &labels {type: object, additionalProperties: *text}

metadata: &metadata
  type: object
  properties: {name: *text, generateName: *text, namespace: *text, labels: *labels,
    annotations: *labels, finalizers: *texts, ownerReferences, uid, resourceVersion, generation,
    selfLink, creationTimestamp, deletionTimestamp, deletionGracePeriodSeconds, managedFields}

resources: &resources
  type: object
  properties: {limits: {type: object}, requests: {type: object}, claims}

security: &security {runAsUser, runAsGroup, runAsNonRoot, seLinuxOptions, seccompProfile,
  appArmorProfile, windowsOptions}

containers: &containers
  type: array
  minItems: 1
  maxItems: 64
  items:
    type: object
    required: [name, image]
    properties:
      <<: {ports, resizePolicy, restartPolicy, restartPolicyRules, volumeDevices, livenessProbe,
        readinessProbe, startupProbe, lifecycle, terminationMessagePath, terminationMessagePolicy,
        stdin, stdinOnce, tty}
      name: *text
      image: *text
      imagePullPolicy: {type: string, enum: [Always, IfNotPresent, Never]}
      command: *texts
      args: *texts
      workingDir: *text
      resources: *resources
      env:
        type: array
        items: {type: object, required: [name], properties: {name: *text, value: *text, valueFrom}}
      envFrom:
        type: array
        items: {type: object, properties: {prefix, configMapRef, secretRef}}
      volumeMounts:
        type: array
        items:
          type: object
          required: [name, mountPath]
          properties: {name, mountPath, readOnly, recursiveReadOnly, subPath, subPathExpr,
            mountPropagation}
      securityContext:
        type: object
        properties: {<<: *security, capabilities, privileged, readOnlyRootFilesystem,
          allowPrivilegeEscalation, procMount}

template:
  type: object
  required: [spec]
  properties:
    metadata: *metadata
    spec:
      type: object
      required: [containers]
      properties:
        <<: {ephemeralContainers, restartPolicy, terminationGracePeriodSeconds,
          activeDeadlineSeconds, dnsPolicy, dnsConfig, serviceAccountName, serviceAccount,
          automountServiceAccountToken, nodeName, hostNetwork, hostPID, hostIPC, hostUsers,
          hostAliases, shareProcessNamespace, imagePullSecrets, hostname, hostnameOverride,
          subdomain, setHostnameAsFQDN, schedulerName, priorityClassName, priority,
          preemptionPolicy, readinessGates, runtimeClassName, enableServiceLinks, overhead,
          topologySpreadConstraints, os, schedulingGates, resourceClaims}
        containers: *containers
        initContainers: {<<: *containers, minItems: 0}
        resources: *resources
        nodeSelector: *labels
        affinity: {type: object, properties: {nodeAffinity, podAffinity, podAntiAffinity}}
        tolerations:
          type: array
          items: {type: object, properties: {key, operator, value: *text, effect, tolerationSeconds}}
        securityContext:
          type: object
          properties: {<<: *security, fsGroup, fsGroupChangePolicy, supplementalGroups,
            supplementalGroupsPolicy, sysctls, seLinuxChangePolicy}
        volumes:
          type: array
          items:
            type: object
            required: [name]
            properties: {name, awsElasticBlockStore, azureDisk, azureFile, cephfs, cinder,
              configMap, csi, downwardAPI, emptyDir, ephemeral, fc, flexVolume, flocker,
              gcePersistentDisk, gitRepo, glusterfs, hostPath, image, iscsi, nfs,
              persistentVolumeClaim, photonPersistentDisk, portworxVolume, projected, quobyte, rbd,
              scaleIO, secret, storageos, vsphereVolume}
