"""What the end-to-end tests and the benchmarks drive deskbox with."""
