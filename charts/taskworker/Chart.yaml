apiVersion: v2
name: taskworker
description: One disposable GPU worker per task, released only on proof that its processes are gone
type: application
version: 0.1.0
appVersion: 0.1.0
# For selectable fields in CRDs, and ValidatingAdmissionPolicy.
kubeVersion: ">=1.31.0-0"
keywords: [gpu, operator, federated-learning, nvflare]
