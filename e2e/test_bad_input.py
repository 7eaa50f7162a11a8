"""Mistakes that no schema can catch end as Failed, with the cause, and hold nothing."""

import pytest

from harness.task import NEVER_STARTED

pytestmark = pytest.mark.usefixtures("controller")

# The options of the faulty task, and the words that its message must have.
MISTAKES = {
    "misspelt container field": ({"container": {"comand": ["true"]}}, ["comand"]),
    "misspelt pod field": ({"pod": {"nodeSelecter": {"a": "b"}}}, ["nodeSelecter"]),
    "invalid pod": ({"container": {"name": "Not_A_Name"}}, ["Not_A_Name"]),
    "conflicting GPU limit": (
        {"gpus": 1, "container": {"resources": {"limits": {"nvidia.com/gpu": 2}}}},
        ["nvidia.com/gpu", "resource_spec"],
    ),
    "hostPID": ({"pod": {"hostPID": True}}, ["hostPID"]),
    "privileged": ({"container": {"securityContext": {"privileged": True}}}, ["privileged"]),
    "nodeName": ({"pod": {"nodeName": "n1"}}, ["nodeName", "nodeSelector"]),
    "restart policy": ({"pod": {"restartPolicy": "OnFailure"}}, ["restartPolicy", "retries"]),
    "site in another case": (
        {"site": "Clinic", "resource_spec": {"clinic": {"num_of_gpus": 1}}},
        ["clinic", "Clinic"],
    ),
    "no site": ({"resource_spec": {"clinic": {"num_of_gpus": 1}}}, ["spec.site"]),
    "misspelt resource": ({"resource_spec": {"@default": {"num_of_gpu": 1}}}, ["num_of_gpu"]),
}


def test_each_mistake_fails_with_its_cause_and_holds_nothing(namespace, subtests):
    # They share an owner with a sound task, and ask for every GPU that it needs.
    shared = {"owner": "job", "gpus": 2, "node": "n1"}
    for number, (mistake, (options, words)) in enumerate(MISTAKES.items()):
        with subtests.test(mistake):
            task = namespace.submit(f"faulty-{number}", **{**shared, "retries": 2, **options})
            status = task.wait_for("Failed")
            assert [word for word in words if word not in status["message"]] == [], status[
                "message"
            ]
            assert task.conditions == NEVER_STARTED
            assert "allocation" not in status
            assert not task.attempts
            assert not task.pods

    namespace.submit("sound", "true", **shared).wait_for("Succeeded")
    assert namespace.journal.order() == ["sound"]
