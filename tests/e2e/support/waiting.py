"""Waiting for a condition, so that no test depends on the machine's speed."""

import os
import time

# Seconds. Only a test that fails waits this long.
PATIENCE = float(os.environ.get("C2R_TEST_PATIENCE", 60))


def wait_for(condition, what="the condition", patience=PATIENCE):
    """Polls until `condition()` is true, and returns its value."""
    deadline = time.monotonic() + patience
    interval = 0.0005
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what}")
        time.sleep(interval)
        interval = min(2 * interval, 0.02)
    return value
