"""Priority, backfill and roles."""

from harness.placing import granted, needs, probe, run, stop, submit, waits


def test_priority_goes_first_then_age_and_nothing_is_preempted(namespace, nodes, start):
    nodes.add(gpus=1)
    start()
    running = run(namespace, "running", priority=-5)
    old, young, raised = (submit(namespace, name) for name in ("z-old", "a-young", "raised"))
    urgent = submit(namespace, "urgent", priority=10)
    raised.edit(priority=5)
    # The controller sees this after the edit, so by its answer it has seen that too.
    assert probe(namespace)["reason"] == "Busy"
    assert running.phase == "Running"

    line = [urgent, raised, old, young]
    while line:
        for task in line:
            waits(task, "Busy")
        stop(running)
        running = line.pop(0)
        running.wait_for("Running")


def test_small_tasks_backfill_but_cannot_starve_a_large_one(namespace, nodes, start):
    large_node = nodes.add(gpus=3)
    start()
    first, second = run(namespace, "first"), run(namespace, "second")
    large = submit(namespace, "large", gpus=3)
    waits(large, "Busy")

    latecomers = [submit(namespace, f"late-{number}") for number in range(2)]
    for task in latecomers:
        waits(task, "Busy")  # although a GPU is free
    assert granted(run(namespace, "cpu-only", gpus=0))[0] == large_node.name
    small_node = nodes.add(gpus=1)
    assert latecomers[0].wait_for("Running")["allocation"]["node"] == small_node.name
    stop(first)
    assert probe(namespace)["reason"] == "Busy"
    stop(second)

    large.wait_for("Running")
    waits(latecomers[1], "Busy")


def test_nobody_keeps_gpus_idle_to_wait_for_a_resident(namespace, nodes, start):
    nodes.add(gpus=2)
    start()
    resident = run(namespace, "resident", role="Resident", owner="job")
    large = submit(namespace, "large", gpus=2)
    sibling = submit(namespace, "sibling", gpus=0, owner="job")
    assert "Resident" in waits(large, "Busy")
    assert "resident" in waits(sibling, "BehindOwner")

    small = run(namespace, "small")

    stop(resident, small)
    large.wait_for("Running")
    sibling.wait_for("Running")


def test_a_coordinator_is_sized_alone_and_takes_no_turn(namespace, nodes, start):
    nodes.add(gpus=1)
    start()
    job = {"role": "Coordinator", "owner": "job", **needs(64, num_of_cpus=64)}

    def limits(task):
        return task.pods[0]["spec"]["containers"][0]["resources"]["limits"]

    default = run(namespace, "default", **job)
    run(namespace, "worker", owner="job")
    sizes = {"@default": {"memory": "1Gi"}, "here": {"num_of_cpus": 1.5}}
    sized = run(namespace, "sized", cj_resource_spec=sizes, **job)

    assert limits(default) == {"cpu": "250m", "memory": "512Mi"}
    assert limits(sized) == {"cpu": "1500m", "memory": "1Gi"}
    assert granted(default)[1] == granted(sized)[1] == ""
    huge = submit(namespace, "huge", cj_resource_spec={"here": {"num_of_cpus": 9}}, **job)
    assert "at most 8 CPUs" in waits(huge, "FitsNowhere")
    greedy = submit(namespace, "greedy", cj_resource_spec={"here": {"num_of_gpus": 1}}, **job)
    assert "num_of_gpus" in greedy.wait_for("Failed")["message"]
