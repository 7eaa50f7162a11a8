"""What `./dev demo` runs."""
