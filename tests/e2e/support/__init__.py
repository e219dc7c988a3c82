"""The parts of the harness. Tests import them from `harness`."""
