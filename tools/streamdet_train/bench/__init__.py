"""Benchmarks. Each module with a `command` is one `streamdet-train bench` subcommand."""
