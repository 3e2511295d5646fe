"""Compile JAX functions, keep them on disk, and run chains on threads."""
