"""`run`, `logs`, `wait`, `cancel` and `receipt`, with real kubelets."""

import json
import signal

from harness.fences import wait_for_reason
from harness.manifests import IMAGE
from harness.waiting import eventually

RUN = ["run", "--image", IMAGE, "--image-pull-policy", "Never"]


def test_run_streams_each_attempt_and_returns_the_workers_exit_code(plugin, controller):
    script = 'echo "try $TASKWORKER_ATTEMPT $1 $WORD"; sleep 0.5; printf end; exit 7'
    flags = ["--gpus", "2", "--retries", "1", "-e", "WORD=$(TASKWORKER_NAME)"]
    done = plugin(*RUN, "twice", *flags, "--", "sh", "-c", script, "sh", "$$", status=7)

    first, second = (f"try {number} $$ $(TASKWORKER_NAME)\nend" for number in (1, 2))
    assert done.stdout == first + second
    assert plugin("logs", "tw/twice").stdout == second
    assert plugin("logs", "twice", "-f", "--attempt", "1").stdout == first
    assert "no attempt 3" in plugin("logs", "twice", "-f", "--attempt", "3", status=1).stderr
    assert plugin.paste(plugin.json("why", "twice")["remedies"][0]["command"]).stdout == second

    assert "exited with code 7" in plugin("wait", "twice", status=1).stdout
    plugin("wait", "twice", "--for=condition=settled")
    plugin("wait", "twice", "--for", "Completed", status=1)
    plugin("wait", "twice", "--for", "Published", "--timeout", "0", status=124)
    plugin("receipt", "twice", "--state", "Received")
    plugin("wait", "twice", "--for", "Published")
    assert "Received, not accepted" in plugin("receipt", "twice", "--accepted=false").stdout
    assert "taken back" in plugin("receipt", "twice", "--state", "Abandoned", status=1).stderr


def test_ctrl_c_cancels_and_returns_only_once_the_processes_are_gone(plugin, namespace, controller):
    manifest = namespace.manifest("long", r"printf '\033]0;title\007ready\n'; await_release")
    file = plugin.kubeconfig.with_name("task.json")
    file.write_text(json.dumps(manifest))
    terminal = plugin.on_terminal("run", "-f", str(file), "--rm")
    terminal.expect(r"\u001b]0;title\u0007ready")
    assert namespace.processes

    terminal.type("\x03")

    assert terminal.wait() == 128 + signal.SIGINT
    assert not namespace.processes
    assert "taskworker/long Cancelled" in terminal.text
    eventually(lambda: not namespace.taskworkers, "--rm to take effect")


def test_a_reader_that_leaves_early_does_not_change_the_outcome(plugin, controller):
    line = f"kubectl taskworker {' '.join(RUN)} -q -- seq 100000 | head -n 1"
    assert plugin.paste(line).stdout == "1\n"


def test_a_task_that_never_starts_says_why(plugin, controller):
    missing = plugin("run", "--image", "nowhere", "--image-pull-policy", "Never", status=125)
    assert "ErrImageNeverPull" in missing.stderr

    name = plugin(*RUN, "--gpus", "64", "--detach").stdout.strip()
    follower = plugin.on_terminal("logs", "-f", name)
    follower.expect("No node can fit 64 GPUs")
    assert "has not settled" in plugin("receipt", name, "--state", "Received", status=1).stderr
    done = plugin("cancel", "unknown", name, "--wait", status=1)
    assert f"{name} Cancelled" in done.stdout
    assert "no TaskWorker unknown" in done.stderr
    assert follower.wait() == 1


def test_why_says_how_to_resume_admission(plugin, namespace, controllers):
    controllers.start("--pause-admission", lease_seconds=15)
    wait_for_reason(namespace.submit("held"), "Queued", "Paused")
    assert "--set pauseAdmission=false" in plugin("why", "held").stdout


def test_a_second_ctrl_c_leaves_the_task_to_the_controller(plugin, namespace):
    terminal = plugin.on_terminal(*RUN, "unseen")
    terminal.expect("created")
    terminal.type("\x03")
    terminal.expect("Interrupt again")
    terminal.type("\x03")

    assert terminal.wait() == 128 + signal.SIGINT
    assert namespace.taskworkers[0]["spec"]["cancel"]
    assert plugin.json("why", "unseen")["waitsFor"][0].startswith("A controller")
