"""Reading and removing staged files. The real runner stages them, on the host."""

import errno
import os
import subprocess
import sys
import tracemalloc

import pytest

from harness import ROOT
from harness.runner import WRITE, Attempt
from taskworker import Client, CorruptResult, NoResult, Staging, StagingError, StillNeeded


@pytest.fixture
def succeeded(submit, set_status, volume):
    def succeeded(name, script=WRITE):
        task = submit(name, input=b"model")
        attempt = Attempt(volume, name, uid=task.uid)
        attempt.run(script)
        staged = {key: attempt.report[key] for key in ("path", "size", "sha256")}
        set_status(task, phase="Succeeded", result=staged)
        return task.refresh()

    return succeeded


def folders(volume):
    return sorted(each.name for each in volume.glob("taskworker-v1/tasks/*"))


def test_a_volume_needs_renames_and_no_hard_links(submit, succeeded, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EOPNOTSUPP, "Operation not supported")

    monkeypatch.setattr(os, "link", refuse)
    assert succeeded("task").wait().read() == b"weights"

    monkeypatch.setattr(os, "rename", refuse)
    with pytest.raises(StagingError, match="needs an atomic mkdir and rename"):
        submit("another", input=b"model")


def test_a_large_result_is_verified_in_little_memory(succeeded):
    result = succeeded("task", f'{WRITE}; truncate -s 64M "$TASKWORKER_OUTPUT"').wait()
    tracemalloc.start()
    try:
        with result.open() as file:
            assert file.read(7) == b"weights"
        assert tracemalloc.get_traced_memory()[1] < 8 * 2**20
    finally:
        tracemalloc.stop()


def test_only_the_staged_bytes_are_handed_over(cluster, succeeded, volume, tmp_path):
    task = succeeded("task")
    result = task.wait()
    output = volume / result.path

    def check_refused(error, words):
        for call in result.read, result.open:
            with pytest.raises(error, match=words):
                call()

    for content, words in (b"weightz", "SHA-256"), (b"weight", "6 bytes"), (b"weights!", "8 bytes"):
        output.write_bytes(content)
        check_refused(CorruptResult, words)
    output.unlink()
    check_refused(NoResult, "removed")
    os.mkfifo(output)
    check_refused(StagingError, "not a plain file")
    output.unlink()
    output.write_bytes(b"weights")
    for path in output, *output.parents[:4]:
        path.rename(tmp_path / "moved")
        path.symlink_to(tmp_path / "moved")
        check_refused(StagingError, "is a link")
        path.unlink()
        (tmp_path / "moved").rename(path)
    assert result.read() == b"weights"

    elsewhere = Client(task.namespace, Staging("other", volume), kubeconfig=cluster.kubeconfig)
    with pytest.raises(NoResult, match="this task's claim"):
        elsewhere.get("task").wait().read()


def test_a_folder_is_handed_over_only_as_it_was_staged(succeeded, volume, tmp_path):
    shards = "mkdir a; printf one >a/0; printf two >a.b; : >é"
    task = succeeded("task", f'mkdir "$TASKWORKER_OUTPUT"; cd "$TASKWORKER_OUTPUT"; {shards}')
    result = task.wait()
    output = volume / result.path

    assert (result.is_folder, result.size, result.files()) == (True, 6, ["a.b", "a/0", "é"])
    assert result.read("a/0") == b"one"
    result.copy_to(tmp_path / "copy")
    subprocess.run(["diff", "-r", output, tmp_path / "copy"], check=True)
    with pytest.raises(StagingError, match="is a folder"):
        result.read()
    with pytest.raises(NoResult, match="no file"):
        result.open("../manifest.json")

    (output / "a/0").write_text("One")
    with pytest.raises(CorruptResult, match="a/0"):
        result.open("a/0")
    (output / "a/0").write_text("one")
    (output / "é").rename(output / "renamed")
    with pytest.raises(CorruptResult, match="SHA-256"):
        task.wait().read("a/0")
    (output / "link").symlink_to(tmp_path / "copy")
    with pytest.raises(StagingError, match="is a link"):
        task.wait().files()

    task.remove_files(unpublished=True)
    assert folders(volume) == []


def test_nothing_outside_the_volume_is_read_written_or_removed(
    submit, succeeded, set_status, volume, tmp_path
):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "file").write_bytes(b"weights")
    task = succeeded("task", f'{WRITE}; ln -s {outside} "$TASKWORKER_OUTPUT.link"')
    (volume / "taskworker-v1/tasks/linked").symlink_to(outside)
    set_status(task, result={"path": "../outside/file"})

    with pytest.raises(StagingError, match="leads out"):
        task.refresh().wait().read()
    with pytest.raises(StagingError, match="is a link"):
        submit("linked", input=b"model")
    task.remove_files(unpublished=True)

    assert folders(volume) == ["linked"]
    assert [each.name for each in outside.iterdir()] == ["file"]


def test_only_what_is_published_is_removed_unasked(submit, succeeded, volume):
    queued, published, closed = submit("queued"), succeeded("published"), succeeded("closed")
    closed.receipt("TaskClosed")
    for task in published, closed:
        with pytest.raises(StillNeeded, match="not published"):
            task.remove_files()
    with pytest.raises(StillNeeded, match="not settled"):
        queued.remove_files(unpublished=True)
    assert folders(volume) == ["closed", "published", "queued"]

    published.receipt()
    published.remove_files()
    published.remove_files()
    closed.remove_files(unpublished=True)

    assert submit("published", input=b"model").uid == published.uid
    assert folders(volume) == ["queued"]


def test_the_folders_of_a_gangs_other_members_are_removed_too(succeeded, volume):
    task = succeeded("gang")
    peer = volume / f"taskworker-v1/tasks/gang/{task.uid}-1-1"
    peer.mkdir()
    (peer / "done").touch()

    task.remove_files(unpublished=True)

    assert folders(volume) == []


def test_tasks_of_one_name_do_not_remove_each_others_files(succeeded):
    old = succeeded("task")
    old.delete()
    new = succeeded("task")
    new.receipt()

    with pytest.raises(StillNeeded, match="taken the name"):
        old.remove_files(unpublished=True)
    new.remove_files()

    assert old.wait().read() == b"weights"


def test_prune(cluster, client, submit, succeeded, volume):
    def command(*arguments):
        where = ["--claim", "results", "--mounted-at", volume, "-n", client.namespace]
        return subprocess.run(
            [
                sys.executable,
                "-m",
                "taskworker",
                "prune",
                *where,
                "--kubeconfig",
                cluster.kubeconfig,
                *arguments,
            ],
            cwd=ROOT / "clients/python/src",
            capture_output=True,
            text=True,
            check=False,
        )

    submit("queued", owner="job")
    succeeded("unsent")
    succeeded("closed").receipt("TaskClosed")
    succeeded("published").receipt()
    succeeded("gone-unsent").delete()
    gone = succeeded("gone-published")
    gone.receipt()
    gone.delete()
    (volume / "taskworker-v1/tasks/stray-file").touch()

    assert client.prune(dry_run=True) == ["gone-published", "published"]
    ended = command("--state", "job")

    assert ended.stdout.split() == ["gone-published", "published"]
    assert (ended.returncode, ended.stderr) == (
        1,
        "taskworker: queued has not settled, and uses its owner's state\n",
    )
    assert folders(volume) == ["closed", "gone-unsent", "queued", "stray-file", "unsent"]
    assert client.prune(unpublished=True) == ["closed", "gone-unsent", "unsent"]
    assert folders(volume) == ["queued", "stray-file"]
