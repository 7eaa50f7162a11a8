"""What `./dev bench` runs on a cluster. It needs only Python's standard library."""
