"""Which nodes a gang gets, and that it gets all of them or none."""

from harness.placing import run, stop, submit, waits


def nodes_of(task):
    return {pod["spec"]["nodeName"] for pod in task.pods}


def test_two_gangs_never_hold_half_a_grant_each(namespace, nodes, start):
    for _ in range(3):
        nodes.add()
    first, second = (submit(namespace, name, nodes=2, gpus=2) for name in ("first", "second"))
    start()

    first.wait_for("Running")
    assert "on each of 2 nodes" in waits(second, "Busy")
    assert len(nodes_of(first)) == 2

    stop(first)
    second.wait_for("Running")
    assert len(nodes_of(second)) == len(second.attempts) == 2


def test_a_gangs_nodes_share_the_value_of_its_topology_key(namespace, nodes, start):
    racks = [nodes.add(labels={"rack": rack}) for rack in "abcb"]
    nodes.add()
    start()

    pair = run(namespace, "pair", nodes=2, topologyKey="rack")
    triple = submit(namespace, "triple", nodes=3, topologyKey="rack")

    assert nodes_of(pair) == {racks[1].name, racks[3].name}
    assert "with one value of rack" in waits(triple, "FitsNowhere")
    racks[0].label({"rack": "b"})
    triple.wait_for("Running")
    assert nodes_of(triple) == {racks[0].name, *nodes_of(pair)}
