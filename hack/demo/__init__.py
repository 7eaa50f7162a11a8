"""What `./dev demo` runs. It drives the cluster with the end-to-end tests' harness."""
