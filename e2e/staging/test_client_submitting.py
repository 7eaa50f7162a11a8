"""One identity is one task, with one input."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.manifests import IMAGE
from taskworker import ApiError, Client, IdentityConflict, StagingError, TaskNotFound, name_for
from taskworker.manifest import fingerprint_of

ODD_TEXTS = ["a", "A", "a ", "a,b", "a=b", "a!=b", "a\\", "a\\,b", "../a", "%2F?&#", "名\n", "-"]
OTHER_SUBMISSIONS = [{"input": b"other"}, {}, {"input": b"first", "retries": 1}]


class Crash(BaseException):
    pass


def input_of(volume, name="task"):
    return (volume / "taskworker-v1/tasks" / name / "input").read_bytes()


def test_any_text_is_an_identity(client, submit, volume):
    identities = [*ODD_TEXTS, "x" * 64, "x" * 300_000 + "1", "x" * 300_000 + "2"]

    tasks = [submit(each, input=each.encode()) for each in identities]

    assert len({task.name for task in tasks}) == len(identities)
    for identity, task in zip(identities, tasks, strict=True):
        assert client.get(identity).uid == client.get(task.name).uid == task.uid
        assert input_of(volume, task.name) == identity.encode()


def test_names_never_change():
    assert name_for("round-3") == "round-3"
    assert name_for("Job 7/round 1") == "job-7-round-1-e0c18dd742f57a1ba63f"


def test_nodes_and_their_topology_are_part_of_an_identity(submit):
    task = submit("gang", nodes=2, topology_key="example.org/rack")

    assert (task.spec["nodes"], task.spec["topologyKey"]) == (2, "example.org/rack")
    assert submit("gang", nodes=2, topology_key="example.org/rack").uid == task.uid
    for other in {"nodes": 2}, {"nodes": 3, "topology_key": "example.org/rack"}:
        with pytest.raises(IdentityConflict):
            submit("gang", **other)


def test_a_submission_keeps_the_fingerprint_of_earlier_releases(client):
    first = client.submit("task", image="image", staged=False, keep_pod=False)
    again = client.submit("task", image="image", staged=False)

    assert (again.uid, again.spec["keepPod"]) == (first.uid, False)
    assert fingerprint_of(first._seen) == (
        "e8a02055f14e51912bde7674a1ce82759f033f5a6aeb8954a7b06dcab7f8a007"
    )
    with pytest.raises(IdentityConflict):
        client.submit("task", image="image", staged=False, preemptible=True)


def test_any_text_is_an_owner(client, submit):
    submit("ownerless")
    tasks = {owner: submit(f"of {owner}", owner=owner) for owner in ODD_TEXTS}

    for owner, task in tasks.items():
        assert [each.uid for each in client.tasks(owner)] == [task.uid]
    for nobody in "", None:
        with pytest.raises(ValueError, match="empty"):
            client.cancel_owner(nobody)
    client.cancel_owner("a,b")
    assert [task.identity for task in client.tasks() if task.spec.get("cancel")] == ["of a,b"]


def test_the_same_submission_gives_the_same_task(submit, tmp_path):
    (tmp_path / "input").write_bytes(b"first")
    first = submit("task", input=b"first", env={"A": "1", "B": "2"}, labels={"job": "7"})

    again = submit("task", input=tmp_path / "input", env={"B": "2", "A": "1"}, priority=1)

    assert (again.uid, again.labels) == (first.uid, {"job": "7"})


@pytest.mark.parametrize("crashed", [False, True], ids=["created", "crashed before creating"])
def test_another_submission_is_refused_and_changes_nothing(
    client, submit, volume, intercept, crashed
):
    def crash_at_creation(send, method, url):
        if "dryRun" not in url:
            raise Crash
        return send(url)

    if crashed:
        intercept(crash_at_creation)
        with pytest.raises(Crash):
            submit("task", input=b"first")
        intercept(lambda send, method, url: send(url))
    else:
        submit("task", input=b"first")

    for other in OTHER_SUBMISSIONS:
        with pytest.raises(IdentityConflict):
            submit("task", **other)

    assert input_of(volume) == b"first"
    assert len(client.tasks()) == (0 if crashed else 1)
    assert submit("task", input=b"first").spec["retries"] == 0


def test_racing_submissions_have_one_winner(submit, volume, intercept):
    inputs = [b"a" * 2**20, b"b" * 2**20, None] * 2
    all_checked = threading.Barrier(len(inputs), timeout=60)

    def hold_after_the_check(send, method, url):
        response = send(url)
        if "dryRun" in url:
            all_checked.wait()
        return response

    def race(name, content):
        try:
            return submit(name, input=content).uid, content
        except IdentityConflict:
            return None

    intercept(hold_after_the_check)
    for name in ("one", "two", "three"):
        with ThreadPoolExecutor(len(inputs)) as pool:
            winners = [each for each in pool.map(race, itertools.repeat(name), inputs) if each]

        assert winners == [winners[0]] * 2
        folder = volume / "taskworker-v1/tasks" / name
        files = {each.name: each.read_bytes() for each in folder.iterdir()}
        assert files.pop("input", None) == winners[0][1]
        assert list(files) == ["submission"]


def test_a_creation_whose_reply_is_lost(client, submit, intercept):
    lost = []

    def lose_the_first(send, method, url):
        response = send(url)
        if method == "POST" and "dryRun" not in url and not lost:
            lost.append(response.json())
            raise ConnectionResetError
        return response

    intercept(lose_the_first)

    assert submit("task").uid == lost[0]["metadata"]["uid"]


def test_a_task_that_someone_else_made_is_not_taken_over(submit, namespace, volume):
    namespace.submit("task")

    with pytest.raises(IdentityConflict):
        submit("task", input=b"first")

    assert not list(volume.iterdir())


def test_a_wrong_submission_says_why_and_leaves_nothing(client, submit, volume):
    with pytest.raises(ApiError, match=r"unknown field .*runSecs") as refusal:
        submit("task", input=b"first", timeouts={"runSecs": 1})
    assert refusal.value.code == 422
    with pytest.raises(TypeError, match="bytes or a Path"):
        submit("task", input="text or path?")
    with pytest.raises(TypeError, match="list of words"):
        client.submit("task", image=IMAGE, command="echo hello")
    with pytest.raises(ValueError, match="either a template"):
        submit("task", template={"spec": {}})
    with pytest.raises(ValueError, match="only a staged task"):
        submit("task", input=b"first", staged=False)
    with pytest.raises(ValueError, match="empty"):
        submit("")

    assert not list(volume.iterdir())
    with pytest.raises(TaskNotFound):
        client.get("task")


def test_an_input_that_changes_meanwhile_is_not_used(client, submit, volume, tmp_path, intercept):
    def change_the_file(send, method, url):
        (tmp_path / "input").write_bytes(b"other")
        return send(url)

    (tmp_path / "input").write_bytes(b"first")
    intercept(change_the_file)

    with pytest.raises(StagingError, match="changed"):
        submit("task", input=tmp_path / "input")

    assert not client.tasks()
    assert input_of(volume, submit("task", input=b"first").name) == b"first"


def test_a_client_says_what_it_lacks(cluster, tmp_path):
    with pytest.raises(ApiError, match="no usable credentials"):
        Client(kubeconfig=tmp_path / "missing")
    with pytest.raises(ValueError, match="namespace"):
        Client("a/../b", kubeconfig=cluster.kubeconfig)
    plain = Client(kubeconfig=cluster.kubeconfig)
    assert plain.namespace == "default"
    with pytest.raises(ValueError, match="Staging"):
        plain.submit("task", image=IMAGE, input=b"first")
