"""Runs examples/fedavg in a real local federation. Start it only through hack/flare.sh."""

IMAGE = "localhost/flare-worker:dev"
