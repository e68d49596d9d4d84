"""Waiting for something to come true on a cluster or a cloud."""

import time


def wait_until(condition, what, seconds=120):
    """The first true value of `condition()`."""
    began = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - began
        assert waited < seconds, f"waited {seconds} s for {what}"
        # Asking often takes the processor from the work that is waited for.
        time.sleep(min(0.2 + waited / 10, 1))
    return value
