"""A provisioned, secure FLARE federation of real processes: a server, two sites and an admin."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import yaml
from nvflare.fuel.flare_api.flare_api import new_secure_session
from nvflare.fuel.utils import fobs

from testbed.api import Json
from testbed.waiting import eventually

SITES = ("site-1", "site-2")
ADMIN = "admin@example.org"
HOST = "192.0.2.1"  # The nodes' address in the cluster's network, which pods reach too.
PATIENCE_SECONDS = 600  # For a whole job, on a machine that may be busy.

_REPLACED_COMPONENTS = ("resource_manager", "resource_consumer", "process_launcher")
_BUILDERS = (
    "workspace.WorkspaceBuilder",
    "static_file.StaticFileBuilder",
    "cert.CertBuilder",
    "signature.SignatureBuilder",
)
_PROJECT = {
    "api_version": 3,
    "name": "fedavg",
    "description": "A throw-away federation",
    "participants": [
        {"name": "server", "type": "server", "org": "example", "default_host": HOST},
        *({"name": site, "type": "client", "org": "example"} for site in SITES),
        {"name": ADMIN, "type": "admin", "org": "example", "role": "project_admin"},
    ],
    "builders": [{"path": f"nvflare.lighter.impl.{each}"} for each in _BUILDERS],
}


class Federation:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.admin: Any = None
        self.job_id = ""  # Of the latest job.
        self.server_files = folder / "server-store"  # Its jobs, with the logs that sites sent it.
        self._kits = folder / "fedavg/prod_00"

    def workspace(self, participant: str) -> Path:
        return self._kits / participant

    def provision(self) -> None:
        (self.folder / "project.yml").write_text(json.dumps(_PROJECT))
        command = [
            sys.executable,
            "-m",
            "nvflare.lighter.provision",
            "-p",
            "project.yml",
            "-w",
            ".",
        ]
        with (self.folder / "provision.log").open("w") as log:
            subprocess.run(command, cwd=self.folder, stdout=log, stderr=log, check=True)
        local = self.workspace("server") / "local"
        defaults = (local / "resources.json.default").read_text()
        (local / "resources.json").write_text(
            defaults.replace("/tmp/nvflare", str(self.server_files))
        )

    def set_up_for_tasks(self, site: str, template: Json, *options: str) -> None:
        """As a site's administrator would: with init, and then their own pod template."""
        image = template["spec"]["containers"][0]["image"]
        self.command("init", site, "--image", image, *options)
        path = self.workspace(site) / "local/taskworker.yaml"
        path.write_text(yaml.safe_dump(yaml.safe_load(path.read_text()) | {"template": template}))

    def command(self, name: str, site: str, *options: str) -> str:
        """Runs taskworker-flare, and returns what it printed."""
        words = [sys.executable, "-m", "taskworker.nvflare.cli", name, str(self.workspace(site))]
        ended = subprocess.run([*words, *options], stdout=subprocess.PIPE, text=True, check=False)
        if ended.returncode:
            raise AssertionError(f"taskworker-flare {name} failed:\n{ended.stdout}")
        return ended.stdout

    def set_up_for_residents(self, site: str, settings: Json, components: Sequence[Json]) -> None:
        local = self.workspace(site) / "local"
        resources = json.loads((local / "resources.json.default").read_text())
        resources["components"] = [
            each for each in resources["components"] if each["id"] not in _REPLACED_COMPONENTS
        ]
        files = {
            "resources.json": resources,
            "taskworker__p_resources.json": {"format_version": 2, "components": components},
            "taskworker.yaml": settings,
            "comm_config.json": {"internal": {"scheme": "tcp", "resources": {"host": HOST}}},
        }
        for name, content in files.items():
            (local / name).write_text(json.dumps(content))

    @contextmanager
    def server(self) -> Iterator[None]:
        with self._process("server", "server") as wait_for:
            wait_for("Server started")
            kit = str(self.workspace(ADMIN))
            self.admin = new_secure_session(ADMIN, kit, timeout=PATIENCE_SECONDS)
            try:
                yield
            finally:
                self.admin.close()

    @contextmanager
    def sites(self) -> Iterator[None]:
        with ExitStack() as running:
            started = [running.enter_context(self._process(site, "client")) for site in SITES]
            for wait_for in started:
                wait_for("Successfully registered client")
            yield

    def run(self, job: Path, meanwhile: Callable[[], None] = lambda: None) -> Json:
        """Returns the parameters of the job's final model."""
        with tempfile.TemporaryDirectory() as scratch:
            # FLARE writes signatures into the folder that it is given.
            job_id = self.admin.submit_job(str(shutil.copytree(job, Path(scratch, job.name))))
        self.job_id = job_id

        def watch(_session: object, _job_id: str, _meta: Json) -> bool:
            meanwhile()
            return True

        _, meta = self.admin.monitor_job_and_return_job_meta(job_id, PATIENCE_SECONDS, 0.5, watch)
        if not meta or meta["status"] != "FINISHED:COMPLETED":
            raise AssertionError(f"the job did not complete: {self.admin.get_job_meta(job_id)}")
        [model] = Path(self.admin.download_job_result(job_id)).rglob("model.fobs")
        return dict(fobs.loadf(str(model)).params)

    @contextmanager
    def _process(self, name: str, kind: str) -> Iterator[Callable[[str], None]]:
        """Gives a function that waits for a line of its log."""
        command = [
            *("setpriv", "--pdeathsig", "KILL", sys.executable, "-u"),
            *("-m", f"nvflare.private.fed.app.{kind}.{kind}_train"),
            *("-m", str(self.workspace(name)), "-s", f"fed_{kind}.json"),
            *("--set", "secure_train=true", "config_folder=config", "org=example", f"uid={name}"),
        ]
        log_file = self.folder / f"{name}.log"
        with log_file.open("w") as log:
            process = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True)

        def wait_for(text: str) -> None:
            eventually(
                lambda: text in log_file.read_text() or process.poll() is not None,
                f"{name} to start",
                PATIENCE_SECONDS,
            )
            if process.poll() is not None:
                raise AssertionError(f"{name} exited with {process.returncode}")

        try:
            yield wait_for
        finally:
            with suppress(ProcessLookupError):  # Its job processes notice, and end by themselves.
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
