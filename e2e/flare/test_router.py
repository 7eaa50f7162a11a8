"""The site's component gives a job the lifetime that it asks for, or refuses it."""

import json

import pytest
from nvflare.apis.event_type import EventType
from nvflare.apis.fl_constant import FLContextKey
from rig import JOB, SITE

from harness.waiting import eventually
from taskworker import Client, Staging
from taskworker.nvflare import TaskLifetimeRouter, TaskWorkerJobLauncher
from taskworker.nvflare.lifetime import KEY, RESIDENT_EXECUTOR, TASK_EXECUTOR, read_config

TASK = {KEY: "task"}


def deploy(site, path=RESIDENT_EXECUTOR, **top):
    executor = {"path": path, "args": {"task_script_path": "{script}"}}
    config = {"format_version": 2, "executors": [{"tasks": ["*"], "executor": executor}], **top}
    file = site.custom.with_name("config") / "config_fed_client.json"
    file.write_text(json.dumps(config))
    return file


def launch(site, meta, router=None):
    """Raises as FLARE's launch would."""
    fl_ctx = site.context()
    fl_ctx.set_prop(FLContextKey.JOB_META, site.meta | meta, private=True, sticky=False)
    (router or TaskLifetimeRouter()).handle_event(EventType.BEFORE_JOB_LAUNCH, fl_ctx)
    for launcher in fl_ctx.get_prop(FLContextKey.JOB_LAUNCHER, []):
        launcher.launch_job(meta, fl_ctx)


@pytest.fixture
def ready(local_site):
    settings = "template: {spec: {containers: [{name: worker}]}}"
    (local_site.folder / "local/taskworker.yaml").write_text(settings)
    return local_site


@pytest.mark.parametrize(("meta", "top"), [(TASK, {}), ({}, TASK), (TASK, TASK)])
def test_only_the_executors_class_changes(ready, meta, top):
    file = deploy(ready, **top)
    before = file.read_text()

    launch(ready, meta)

    assert read_config(file.parent) == json.loads(before.replace(RESIDENT_EXECUTOR, TASK_EXECUTOR))


def test_a_configuration_in_hocon(ready):
    folder = ready.custom.with_name("config")
    (folder / "config_fed_client.conf").write_text(
        f'{KEY} = task\nscript = "a.py" # Comment\n'
        f'executors = [{{executor {{path = "{RESIDENT_EXECUTOR}", args.script = ${{script}}}}}}]'
    )

    launch(ready, {})

    [entry] = read_config(folder)["executors"]
    assert entry["executor"] == {"path": TASK_EXECUTOR, "args": {"script": "a.py"}}


@pytest.mark.parametrize(
    ("meta", "path"),
    [({}, RESIDENT_EXECUTOR), ({KEY: "job"}, RESIDENT_EXECUTOR), ({}, TASK_EXECUTOR)],
)
def test_any_other_job_is_left_alone(local_site, meta, path):
    file = deploy(local_site, path)
    before = file.read_text()

    launch(local_site, meta)

    assert file.read_text() == before


@pytest.mark.parametrize(
    ("meta", "config", "complaint"),
    [
        ({KEY: "Task"}, {}, 'write "task" or "job"'),
        ({"executionLifetime": "task"}, {}, f"write '{KEY}'"),
        ({KEY: "job"}, TASK, "disagree"),
        ({KEY: "job"}, {"path": TASK_EXECUTOR}, "names TaskWorkerExecutor"),
        (TASK, {"path": "own.Trainer"}, "has no ClientAPIExecutor"),
        (TASK, {}, "taskworker.yaml"),
    ],
)
def test_a_job_is_never_moved_in_silence(local_site, meta, config, complaint):
    deploy(local_site, **config)

    with pytest.raises(ValueError, match=complaint):
        launch(local_site, meta)


def test_a_site_of_residents_refuses_task_lifetime(site):
    deploy(site)

    with pytest.raises(ValueError, match="runs Residents"):
        TaskWorkerJobLauncher().launch_job(site.meta | TASK, site.context())


def test_it_cleans_up_after_a_job_whose_process_was_killed(site):
    deploy(site)
    router = TaskLifetimeRouter()
    launch(site, TASK, router)
    client = Client(site.namespace.name, Staging("results", site.staging))
    template = site.namespace.manifest("task")["spec"]["template"]
    write = ["sh", "-c", 'echo 1 | tee "$TASKWORKER_OUTPUT" "$TASKWORKER_STATE_OUT"']
    image, owner = template["spec"]["containers"][0]["image"], f"{SITE}/{JOB}"
    client.submit("sent", image=image, command=write, owner=owner).wait(60)
    running = client.submit("running", template, owner=owner, input=b"model")

    router.handle_event(EventType.JOB_COMPLETED, site.context())

    assert running.refresh().phase == "Cancelled"
    assert not list(site.staging.glob("*/*/*"))
    eventually(lambda: [each.name for each in client.tasks()] == ["running"], "the result's to go")
