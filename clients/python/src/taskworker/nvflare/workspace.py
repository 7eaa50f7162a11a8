"""`taskworker-flare init`: the files in a site's `local/` folder that task lifetime needs."""

import argparse
import json
from pathlib import Path

import yaml

from taskworker.api import Json
from taskworker.manifest import present
from taskworker.names import is_label
from taskworker.nvflare.lifetime import RESIDENT_EXECUTOR, TASK_EXECUTOR
from taskworker.nvflare.site import FILE_NAME, Site

ROUTER = "taskworker.nvflare.TaskLifetimeRouter"
# FLARE reads a file with this ending only in its parent process.
_OWN_FILE = "taskworker__p_resources.json"
_PASSTHROUGH = (
    "nvflare.app_common.resource_managers.passthrough_resource_manager.PassthroughResourceManager"
)
_REQUIRED = "image", "staging_claim", "staging_path"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_workspace_argument(parser)
    add = parser.add_argument
    add("--image", help="the worker's image, with FLARE and what the scripts import")
    add("--staging-claim", metavar="NAME", help="the PersistentVolumeClaim for inputs and results")
    add("--staging-path", metavar="FOLDER", type=Path, help="where the FLARE client has it mounted")
    add("-n", "--namespace", help="the default is that of the context, or of the client's pod")
    add("--kubeconfig", metavar="FILE", type=Path, help="the default is as for kubectl")
    add("--python", metavar="PROGRAM", help="the interpreter in the image; the default is python")
    add("--force", action="store_true", help=f"replace an existing {FILE_NAME}")


def add_workspace_argument(parser: argparse.ArgumentParser) -> None:
    summary = "the site's folder, which holds startup/ and local/; the default is this one"
    parser.add_argument("workspace", nargs="?", default=".", type=Path, help=summary)


def run(arguments: argparse.Namespace) -> int:
    local = local_folder(arguments.workspace)
    if has_component(local, "TaskWorkerJobLauncher"):
        raise ValueError("this site runs each job as a Resident. Remove that launcher first")
    files = _settings_file(arguments, local) | _component_file(local) | _resources_file(local)
    for name, text in files.items():  # Only now, so that a refusal changes nothing.
        (local / name).write_text(text)
        print(f"wrote {local / name}")
    if not files:
        print(f"{local} is set up already")
    if has_component(local, "GPUResourceManager"):
        print("GPUResourceManager stays: a job that asks for GPUs also reserves this machine's.")
    print(f"Next: run `taskworker-flare doctor {arguments.workspace}`, and restart the client.")
    return 0


def local_folder(workspace: Path) -> Path:
    if not (workspace / "startup/fed_client.json").exists():
        raise ValueError(
            f"{workspace} is not a site's workspace: it has no startup/fed_client.json"
        )
    return workspace.resolve() / "local"


def has_component(local: Path, class_name: str) -> bool:
    return bool(components_of(local, class_name))


def components_of(local: Path, class_name: str) -> list[Json]:
    """Among those that the FLARE client's parent process loads."""
    files = (
        _resources_path(local),
        *local.glob("*__p_resources.json"),
        *local.glob("*__resources.json"),
    )
    return [each for path in files for each in _named(_read(path), class_name)]


def _settings_file(arguments: argparse.Namespace, local: Path) -> dict[str, str]:
    path = local / FILE_NAME
    options = *_REQUIRED, "namespace", "kubeconfig", "python"
    if path.exists() and not any(getattr(arguments, name) for name in options):
        Site.read(local.parent.name, local)
        return {}
    if missing := [
        f"--{name.replace('_', '-')}" for name in _REQUIRED if not getattr(arguments, name)
    ]:
        raise ValueError(f"init needs {', '.join(missing)}")
    if arguments.namespace is not None and not is_label(arguments.namespace):
        raise ValueError(f"--namespace {arguments.namespace!r} is not the name of a namespace")
    settings = present(
        namespace=arguments.namespace,
        kubeconfig=arguments.kubeconfig and str(arguments.kubeconfig.absolute()),
        staging_claim=arguments.staging_claim,
        staging_path=str(arguments.staging_path.absolute()),
        python=arguments.python,
        template=_template(arguments.image, arguments.staging_path),
    )
    text = "# Add the site's data sets to the template, as volumes.\n"
    text += yaml.safe_dump(settings, sort_keys=False)
    if path.exists() and path.read_bytes() == text.encode():
        return {}
    if path.exists() and not arguments.force:
        raise ValueError(f"{path} exists. Leave the options out to keep it, or add --force")
    return {FILE_NAME: text}


def _template(image: str, staging: Path) -> Json:
    # PyTorch's data loaders need more shared memory than a container's 64 MiB.
    mount = {"name": "shared-memory", "mountPath": "/dev/shm"}
    pod: Json = {
        "containers": [{"name": "worker", "image": image, "volumeMounts": [mount]}],
        "volumes": [{"name": mount["name"], "emptyDir": {"medium": "Memory"}}],
        "automountServiceAccountToken": False,
    }
    if staging.exists() and (group := staging.stat().st_gid):
        pod["securityContext"] = {"supplementalGroups": [group]}
    return {"spec": pod}


def _component_file(local: Path) -> dict[str, str]:
    if has_component(local, "TaskLifetimeRouter"):
        return {}
    content: Json = {"format_version": 2, "components": []} | _read(local / _OWN_FILE)
    content["components"].append({"id": "task_lifetime", "path": ROUTER})
    return {_OWN_FILE: json.dumps(content, indent=2) + "\n"}


def _resources_file(local: Path) -> dict[str, str]:
    before, resources = _read(_resources_path(local)), _read(_resources_path(local))
    for manager in _named(resources, "GPUResourceManager"):
        if not manager.get("args", {}).get("num_of_gpus"):  # It would refuse every job with a GPU.
            manager.update(path=_PASSTHROUGH, args={})
    # A job with no code of its own may use ours exactly if it may use FLARE's.
    allowed = resources.get("class_allow_list", [])
    if TASK_EXECUTOR not in allowed and any(
        f"{RESIDENT_EXECUTOR}.".startswith(f"{prefix.rstrip('.')}.") for prefix in allowed
    ):
        allowed.append(TASK_EXECUTOR)
    return {} if resources == before else {"resources.json": json.dumps(resources, indent=2) + "\n"}


def _resources_path(local: Path) -> Path:
    own = local / "resources.json"
    return own if own.exists() else local / "resources.json.default"


def _read(path: Path) -> Json:
    try:
        return dict(json.loads(path.read_bytes())) if path.exists() else {}
    except (ValueError, TypeError) as error:
        raise ValueError(f"{path} is not a JSON object: {error}") from error


def _named(resources: Json, class_name: str) -> list[Json]:
    components = resources.get("components", [])
    return [each for each in components if each.get("path", "").endswith(f".{class_name}")]
