"""A StorageClass whose claims wait for their first pod, with volumes that are made by hand."""

from testbed.api import Json
from testbed.namespace import Namespace

VOLUMES = "/api/v1/persistentvolumes"
_CLASSES = "/apis/storage.k8s.io/v1/storageclasses"
_SIZE = {"storage": "1Gi"}


class Storage:
    """Call close() to remove the class and its volumes."""

    def __init__(self, namespace: Namespace) -> None:
        self._namespace, self._api, self._name = namespace, namespace.api, namespace.name
        self._common = {"accessModes": ["ReadWriteOnce"], "storageClassName": self._name}
        kind = {
            "provisioner": "kubernetes.io/no-provisioner",
            "volumeBindingMode": "WaitForFirstConsumer",
        }
        self._api.create(_CLASSES, {"metadata": {"name": self._name}, **kind})

    def add_volume(self, *nodes: str) -> None:
        """It can be attached to any one of these."""
        among = {"key": "kubernetes.io/hostname", "operator": "In", "values": nodes}
        spec = {
            **self._common,
            "capacity": _SIZE,
            "local": {"path": "/data"},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [among]}]}},
        }
        metadata = {"generateName": f"{self._name}-", "labels": {"class": self._name}}
        self._api.create(VOLUMES, {"metadata": metadata, "spec": spec})

    def claim(self, name: str) -> Json:
        """Makes a claim, and returns the source of a pod's volume."""
        body = {"metadata": {"name": name}, **self.ephemeral()["ephemeral"]["volumeClaimTemplate"]}
        self._api.create(f"{self._namespace.path}/persistentvolumeclaims", body)
        return {"persistentVolumeClaim": {"claimName": name}}

    def ephemeral(self) -> Json:
        spec = {**self._common, "resources": {"requests": _SIZE}}
        return {"ephemeral": {"volumeClaimTemplate": {"spec": spec}}}

    def remove_volumes(self) -> None:
        self._api.delete(f"{VOLUMES}?labelSelector=class%3D{self._name}")

    def close(self) -> None:
        self.remove_volumes()
        self._api.delete(f"{_CLASSES}/{self._name}")
