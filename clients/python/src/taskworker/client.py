"""The TaskWorkers of one namespace."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal

from taskworker.api import GROUP, Api, Json, connect
from taskworker.content import Input
from taskworker.errors import ApiError, IdentityConflict, StillNeeded, TaskNotFound
from taskworker.inventory import Inventory
from taskworker.manifest import fingerprint_of, manifest, pod_template, present, unless_default
from taskworker.names import is_label, name_for, owner_selector
from taskworker.staging import Staging
from taskworker.task import Abort, Task

Role = Literal["Task", "Resident", "Coordinator"]


class Client:
    """Threads may share one. Each request is tried for `retry_seconds` through an outage."""

    def __init__(
        self,
        namespace: str | None = None,
        staging: Staging | None = None,
        *,
        kubeconfig: str | os.PathLike[str] | None = None,
        context: str | None = None,
        api_client: Any = None,
        retry_seconds: float = 60,
    ) -> None:
        usual = "default"
        if api_client is None:
            api_client, usual = connect(kubeconfig, context)
        self.namespace = usual if namespace is None else namespace
        if not is_label(self.namespace):
            raise ValueError(f"{self.namespace!r} is not the name of a namespace")
        self.staging = staging
        self._api = Api(api_client, retry_seconds)
        self._collection = f"{GROUP}/namespaces/{self.namespace}/taskworkers"

    def submit(
        self,
        identity: str,
        template: Mapping[str, Any] | None = None,
        *,
        image: str | None = None,
        command: Sequence[str] | None = None,
        env: Mapping[str, str] | None = None,
        input: bytes | os.PathLike[str] | None = None,
        staged: bool | None = None,
        resource_spec: Mapping[str, Any] | None = None,
        cj_resource_spec: Mapping[str, Any] | None = None,
        site: str | None = None,
        owner: str | None = None,
        role: Role = "Task",
        nodes: int | None = None,
        topology_key: str | None = None,
        constraints: Mapping[str, Any] | None = None,
        retries: int = 0,
        priority: int = 0,
        preemptible: bool = False,
        keep_pod: bool = True,
        timeouts: Mapping[str, int] | None = None,
        ttl_seconds: int | None = None,
        labels: Mapping[str, str] | None = None,
    ) -> Task:
        """Creates the task, or returns the one that the same call made before.

        By default it is staged if it has an input, or if it is a Task and the client has staging.
        With `nodes` it has one worker on each, and `resource_spec` applies to each.
        """
        if staged is None:
            staged = input is not None or (role == "Task" and self.staging is not None)
        if input is not None and not staged:
            raise ValueError("only a staged task can have an input")
        spec = present(
            template=pod_template(template, image, command, env),
            staging={"claimName": self._mounted.claim} if staged else None,
            resource_spec=resource_spec,
            cj_resource_spec=cj_resource_spec,
            site=site,
            owner=owner,
            role=role,
            nodes=nodes,
            topologyKey=topology_key,
            constraints=constraints,
            retries=retries,
            priority=priority,
            **unless_default(preemptible, keep_pod),
            timeouts=timeouts,
            ttlSecondsAfterFinished=ttl_seconds,
        )
        content = None if input is None else Input(input)
        return self._create(manifest(identity, spec, content, labels), content)

    def reserve(
        self,
        identity: str,
        resource_spec: Mapping[str, Any],
        *,
        seconds: int,
        staged: bool = False,
        node_selector: Mapping[str, str] | None = None,
        tolerations: Sequence[Mapping[str, Any]] | None = None,
        site: str | None = None,
        owner: str | None = None,
        role: Role = "Task",
        constraints: Mapping[str, Any] | None = None,
        retries: int = 0,
        priority: int = 0,
        preemptible: bool = False,
        keep_pod: bool = True,
        timeouts: Mapping[str, int] | None = None,
        ttl_seconds: int | None = None,
        labels: Mapping[str, str] | None = None,
        timeout: float | None = None,
        abort: Abort | None = None,
    ) -> Task:
        """Returns once the resources are held, for `Task.start`. Raises as `Task.wait` does."""
        spec = present(
            reservation=present(
                seconds=seconds, nodeSelector=node_selector, tolerations=tolerations
            ),
            staging={"claimName": self._mounted.claim} if staged else None,
            resource_spec=resource_spec,
            site=site,
            owner=owner,
            role=role,
            constraints=constraints,
            retries=retries,
            priority=priority,
            **unless_default(preemptible, keep_pod),
            timeouts=timeouts,
            ttlSecondsAfterFinished=ttl_seconds,
        )
        return self._create(manifest(identity, spec, None, labels), None).wait_until(
            lambda task: task.phase == "Reserved" or "template" in task.spec, timeout, abort=abort
        )

    def get(self, identity: str) -> Task:
        """Takes a task's identity or its name."""
        name = name_for(identity)
        if seen := self._api.find(self._collection, name):
            return self._task(seen)
        raise TaskNotFound(f"there is no TaskWorker {name} in {self.namespace}")

    def tasks(self, owner: str | None = None) -> list[Task]:
        """All of them or one owner's, oldest first to the second."""
        query = {} if owner is None else {"fieldSelector": owner_selector(owner)}
        found = self._api.items(self._collection, **query)
        found.sort(key=lambda each: each["metadata"]["creationTimestamp"])
        return [self._task(each) for each in found]

    def unpublished(self, owner: str | None = None) -> list[Task]:
        """Those with a staged result and no receipt: what a restarted coordinator must send."""
        succeeded = (task for task in self.tasks(owner) if task.phase == "Succeeded")
        return [
            task for task in succeeded if "result" in task.status and "receipt" not in task.spec
        ]

    def cancel(self, identity: str) -> None:
        """Harmless if the task has ended or does not exist."""
        with suppress(TaskNotFound):
            self.get(identity).cancel()

    def cancel_owner(self, owner: str) -> list[Task]:
        """Cancels and returns the owner's unsettled tasks. It does not wait for them."""
        unsettled = [task for task in self._owned_by(owner) if not task.settled]
        # The queued ones first, or each could start as the one before it ends.
        for task in sorted(unsettled, key=lambda task: task.phase != "Queued"):
            task.cancel()
        return unsettled

    def inventories(self) -> list[Inventory]:
        return [Inventory.from_json(each) for each in self._api.items(f"{GROUP}/nodeinventories")]

    def remove_state(self, owner: str) -> None:
        """The owner's next task then starts with none."""
        for task in self._owned_by(owner):
            if not task.settled and "staging" in task.spec:
                raise StillNeeded(f"{task.name} has not settled, and uses its owner's state")
        self._mounted.remove_state(owner)

    def prune(self, *, unpublished: bool = False, dry_run: bool = False) -> list[str]:
        """Removes the files of published tasks, and of failed ones with a receipt. Names them.

        With `unpublished`, removes those of every task that has settled or is gone.
        """
        staging = self._mounted
        names = staging.task_names()  # Before the tasks, so that a newer one is not taken for gone.
        tasks = {task.name: task for task in self.tasks()}
        removed = []
        for name in names:
            uids: Sequence[str | None]
            if task := tasks.get(name):
                done = task.published or ("receipt" in task.spec and "result" not in task.status)
                uids = [task.uid] if task.settled and (done or unpublished) else []
            else:
                uids = [None] if unpublished else staging.done_uids(name)
            if uids:
                removed.append(name)
            for uid in [] if dry_run else uids:
                staging.remove_task(name, uid)
        return removed

    @property
    def _mounted(self) -> Staging:
        if self.staging is None:
            raise ValueError("this needs a Client with staging=Staging(claim, mounted_at)")
        return self.staging

    def _task(self, seen: Json) -> Task:
        return Task(self._api, self.staging, seen)

    def _owned_by(self, owner: str) -> list[Task]:
        return self.tasks(owner or "")  # None must not mean everyone here.

    def _create(self, wanted: Json, content: Input | None) -> Task:
        name = wanted["metadata"]["name"]
        while True:
            try:
                if "staging" in wanted["spec"]:
                    # So that a task that is refused, or exists already, leaves the volume alone.
                    self._api.write("POST", self._collection, wanted, dryRun="All")
                    self._mounted.prepare(name, fingerprint_of(wanted), content)
                return self._task(self._api.write("POST", self._collection, wanted))
            except ApiError as error:
                if error.code != 409:
                    raise
            if first := self._api.find(self._collection, name):  # Or else it has just gone.
                if fingerprint_of(first) != fingerprint_of(wanted):
                    raise IdentityConflict(
                        f"{name} was submitted with another input or spec; use a new identity"
                    )
                return self._task(first)
