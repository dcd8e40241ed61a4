"""Serving a model folder. On a CPU nothing here imports torch."""
