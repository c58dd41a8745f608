"""Kernels for the mutation benchmark. None of them uses the reference."""
