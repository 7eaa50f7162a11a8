"""Variants of the cluster's busybox image."""

import io
import json
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from testbed.cluster import Cluster


@contextmanager
def image_with(cluster: Cluster, variable: str, folder: Path) -> Iterator[str]:
    """Yields the name of an image on n1 that sets the variable, given as NAME=VALUE."""
    name, archive = "localhost/busybox:variant", folder / "variant.tar"
    with tarfile.open(cluster.folder / "busybox.tar") as base, tarfile.open(archive, "w") as tar:
        for member in base:
            source = base.extractfile(member)
            assert source
            data = source.read()
            if member.name == "config.json":
                config = json.loads(data)
                config["config"]["Env"].append(variable)
                data = json.dumps(config).encode()
            elif member.name == "manifest.json":
                data = json.dumps([{**json.loads(data)[0], "RepoTags": [name]}]).encode()
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))

    images = ("node-exec", "n1", "ctr", "--namespace", "k8s.io", "images")
    cluster.run(*images, "import", str(archive))
    try:
        yield name
    finally:
        cluster.run(*images, "remove", name)
