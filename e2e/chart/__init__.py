"""The Helm chart: as rendered, and installed with the real image in a cluster of its own."""
