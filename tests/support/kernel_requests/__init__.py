"""Captures the requests of a process to the kernel driver, and replays them through the tracer."""
