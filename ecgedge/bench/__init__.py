"""Latency, throughput and memory on this computer and its GPU."""
