"""The ways in which the one real node of a benchmark is set up."""

from dataclasses import dataclass, field

from bench.contenders import Contender
from bench.stage import Stage
from testbed.api import GROUP, Json

NODE = "n1"


@dataclass
class Setup:
    name: str
    contender: Contender
    agent: bool = True
    binding: str = "DevicePlugin"
    spec: Json = field(default_factory=dict)  # Of each task.

    def prepare_node(self, stage: Stage) -> None:
        stage.cluster.run("start-dra" if self.binding == "DRA" else "start-plugin", NODE)
        stage.cluster.run("start-agent" if self.agent else "stop-agent", NODE)
        spec: Json = {"binding": self.binding}
        if self.binding == "Visibility":
            spec["gpu_devices"] = [0]
        kind = {"apiVersion": "taskworker.dev/v1alpha1", "kind": "NodeInventory"}
        inventories = f"{GROUP}/nodeinventories"
        stage.api.delete(inventories)
        stage.api.create(inventories, {**kind, "metadata": {"name": NODE}, "spec": spec})


def job_setups(stage: Stage) -> list[Setup]:
    return [Setup("job", each, False) for each in stage.contenders if each not in stage.operators]
