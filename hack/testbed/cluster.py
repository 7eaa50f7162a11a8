"""A cluster made by `./dev cluster`."""

import functools
import os
import shlex
import subprocess
from pathlib import Path

from testbed import ROOT
from testbed.api import GROUP, Api
from testbed.waiting import eventually


class Cluster:
    def __init__(self, name: str) -> None:
        self.name = name

    def run(self, *arguments: str) -> str:
        """Runs a `./dev cluster` command, such as run("freeze", "n1"), and returns its output."""
        command = [str(ROOT / "dev"), "cluster", "--name", self.name, *arguments]
        process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        try:
            output, _ = process.communicate()
        finally:
            process.wait()  # also after Ctrl-C, because an interrupted `up` cleans up after itself
        if process.returncode != 0:
            raise subprocess.CalledProcessError(process.returncode, command, output)
        return output

    @functools.cached_property
    def _environment(self) -> dict[str, str]:
        exports = (shlex.split(line)[1].partition("=") for line in self.run("env").splitlines())
        return {name: value.replace("$PATH", os.environ["PATH"]) for name, _, value in exports}

    @property
    def kubeconfig(self) -> Path:
        return Path(self._environment["KUBECONFIG"])

    @property
    def folder(self) -> Path:
        """Holds the cluster's certificates and logs."""
        return self.kubeconfig.parent

    @functools.cached_property
    def api(self) -> Api:
        return Api(self.kubeconfig)

    def kubectl(self, *arguments: str) -> str:
        """For what a user would type. Tests poll through `api`, which is far cheaper."""
        command = ["kubectl", *arguments]
        environment = {**os.environ, **self._environment}
        return subprocess.check_output(command, cwd=ROOT, env=environment, text=True, timeout=120)

    def install_crds(self, folder: Path = ROOT / "crds") -> None:
        self.kubectl("apply", "-f", str(folder))

        def all_served() -> bool:
            defined = self.api.items("/apis/apiextensions.k8s.io/v1/customresourcedefinitions")
            served = {item["name"] for item in (self.api.find(GROUP) or {}).get("resources", [])}
            ours = (crd["spec"] for crd in defined if crd["spec"]["group"] == "taskworker.dev")
            return all(spec["names"]["plural"] in served for spec in ours)

        eventually(all_served, "the API server to serve the CRDs")
        # Or kubectl would look for short names in what it cached before the CRDs came.
        self.kubectl("api-resources")
