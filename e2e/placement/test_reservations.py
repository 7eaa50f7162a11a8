"""Reservations: check, cancel, allocate, free and report."""

import time
from datetime import datetime

import pytest

from harness.api import ApiError
from harness.inventory import ids_in
from harness.placing import (
    give_template,
    granted,
    needs,
    probe,
    reserve,
    run,
    stop,
    submit,
    waits,
)
from harness.waiting import eventually

ENDED = "the reservation has ended"


def expiry_of(task):
    """In epoch seconds, or 0 if it is over already."""
    eventually(lambda: task.phase in ("Reserved", "Failed"), "an answer to the reservation")
    reservation = task.status.get("reservation")
    if not reservation:
        return 0
    return datetime.fromisoformat(reservation["expiresAt"].replace("Z", "+00:00")).timestamp()


def requesting(**requests):
    return {"resources": {"requests": requests}}


def test_it_holds_reports_refuses_at_once_and_is_freed_twice(namespace, nodes, start):
    node = nodes.add(gpus=3)
    start()

    held = reserve(namespace, "held", **needs(2, num_of_cpus=4))

    resources = held.wait_for("Reserved")["allocation"]["R"]
    assert (ids_in(resources), ids_in(resources, "core")) == ("0-1", "0-3")
    reported = node.inventory.wait_for(held="0-1", free="2")["held"]
    assert reported["execution"]["R_lite"] == resources["execution"]["R_lite"]
    assert not namespace.pods
    for gpus, reason in (2, "Busy"), (4, "FitsNowhere"):
        refusal = probe(namespace, gpus=gpus)
        assert (refusal["phase"], refusal["reason"]) == ("Failed", reason)
    patient = reserve(namespace, "patient", gpus=2, timeouts={"queueSeconds": 600})
    waits(patient, "Busy")

    stop(held)
    patient.wait_for("Reserved")
    held.cancel()
    held.delete()
    held.wait_until_gone()

    assert granted(patient) == (node.name, "0-1")
    assert probe(namespace, gpus=2)["reason"] == "Busy"
    patient.delete()
    patient.wait_until_gone()
    assert probe(namespace, gpus=3)["phase"] == "Reserved"


def test_it_survives_a_crash_and_starts_on_the_reserved_gpu(namespace, controllers):
    leader = controllers.start()
    on_n2 = {"constraints": {"hostlist": ["n2"]}}
    decoy, held = reserve(namespace, "decoy", **on_n2), reserve(namespace, "held", **on_n2)
    before = held.wait_for("Reserved")
    stop(decoy)

    leader.kill()
    controllers.start(lease_seconds=15)

    assert probe(namespace, gpus=2, **on_n2)["reason"] == "Busy"
    assert held.status == before
    give_template(namespace, held, "echo hello", container=requesting(cpu="100m", memory="32Mi"))
    status = held.wait_for("Succeeded")
    assert (granted(held), held.output) == (("n2", "1"), "hello\n")
    assert status["allocation"]["requests"]["milliCPU"] == 100
    assert "reservation" not in status
    assert probe(namespace, gpus=2, **on_n2)["phase"] == "Reserved"


def test_cpus_that_come_with_the_template_are_awaited_ahead_of_the_queue(namespace, nodes, start):
    node = nodes.add()
    start()
    hog = run(namespace, "hog", **needs(0, num_of_cpus=6))
    rival = submit(namespace, "rival", priority=100, **needs(0, num_of_cpus=6))
    held = reserve(namespace, "held", gpus=2)
    held.wait_for("Reserved")

    give_template(namespace, held, container=requesting(cpu="4", memory="8Gi"))

    eventually(lambda: held.status["reason"] == "Busy", "it to wait for CPUs")
    assert (held.phase, held.pods) == ("Reserved", [])
    assert probe(namespace)["reason"] == "Busy"
    stop(hog)
    requests = held.wait_for("Running")["allocation"]["requests"]
    assert requests == {"gpus": 2, "milliCPU": 4000, "memoryBytes": 8 << 30, "pods": 1}
    assert granted(held) == (node.name, "0-1")
    waits(rival, "Busy")


def test_a_template_that_rules_out_the_reserved_node_queues_afresh(namespace, nodes, start):
    reserved, other = nodes.add(gpus=1), nodes.add(gpus=2)
    start()
    held = reserve(namespace, "held")
    assert held.wait_for("Reserved")["allocation"]["node"] == reserved.name

    give_template(namespace, held, node=other.name)

    assert [attempt["node"] for attempt in held.wait_for("Running")["attempts"]] == [other.name]
    assert probe(namespace, constraints=reserved.only)["phase"] == "Reserved"


def test_an_expiry_and_a_start_have_one_winner(namespace, nodes, start):
    nodes.add(gpus=12)
    start()
    tasks = [reserve(namespace, f"racer-{number}", seconds=3) for number in range(12)]

    def starts(task):
        try:
            give_template(namespace, task)
        except ApiError as error:
            if ENDED not in str(error):
                raise
            return False
        return True

    *racers, forgotten = tasks
    aims = [(expiry_of(task) + 0.01 * (number - 5), task) for number, task in enumerate(racers)]
    winners = []
    for moment, task in sorted(aims, key=lambda aim: aim[0]):
        time.sleep(max(0, moment - time.time()))  # aims at the race; either outcome is right
        if starts(task):
            winners.append(task)

    for task in tasks:
        if task in winners:
            task.wait_for("Running")
        else:
            assert task.wait_for("Failed")["reason"] == "ReservationExpired"
    assert not starts(forgotten)
    assert len(namespace.pods) == len(winners)
    assert probe(namespace, gpus=12 - len(winners))["phase"] == "Reserved"


def test_a_template_that_was_accepted_wins_even_after_the_deadline(namespace, nodes, start):
    nodes.add()
    leader = start()
    late, forgotten = reserve(namespace, "late"), reserve(namespace, "forgotten")
    for task in late, forgotten:
        task.wait_for("Reserved")
    leader.terminate()
    overdue = {"status": {"reservation": {"expiresAt": "2020-01-01T00:00:00Z"}}}
    for task in late, forgotten:
        namespace.api.patch(f"{task.path}/status", overdue)

    give_template(namespace, late)
    start()

    assert late.wait_for("Running")["allocation"]["gpus"] == "0"
    assert forgotten.wait_for("Failed")["reason"] == "ReservationExpired"


def test_the_api_server_guards_the_placement_fields(namespace):
    for field, options in [
        ("reservation.seconds", {"reservation": {}}),
        ("reservation.seconds", {"reservation": {"seconds": 0}}),
        ("role", {"role": "Trainer"}),
        ("constraints", {"constraints": ["a100"]}),
        ("cj_resource_spec", {"cj_resource_spec": {"memory": "1Gi"}}),
    ]:
        with pytest.raises(ApiError, match=f"422: .*{field}"):
            namespace.submit("bad", **options)

    versions = {
        "role": ("Resident", "Task"),
        "cj_resource_spec": ({"a": {"memory": "1Gi"}}, {"a": {"num_of_cpus": 1}}),
        "constraints": ({"properties": ["a"]}, {"ranks": ["0"]}),
        "reservation": ({"seconds": 5}, {"seconds": 6}),
    }
    bare = namespace.submit("bare")
    full = namespace.submit("full", **{field: value for field, (value, _) in versions.items()})
    for field, (value, other) in versions.items():
        for task, edit in (bare, value), (full, other), (full, None):
            with pytest.raises(ApiError, match=f"{field} cannot change"):
                task.edit(**{field: edit})
    # A merge patch would leave the old key beside the new one.
    for field, (_, other) in versions.items():
        swap = [{"op": "replace", "path": f"/spec/{field}", "value": other}]
        with pytest.raises(ApiError, match=f"{field} cannot change"):
            namespace.api.patch(full.path, swap)
    full.edit(priority=1)

    held = reserve(namespace, "held")
    give_template(namespace, held, "first")
    with pytest.raises(ApiError, match="template cannot change"):
        give_template(namespace, held, "second")
    with pytest.raises(ApiError, match="template cannot change"):
        held.edit(template=None)
