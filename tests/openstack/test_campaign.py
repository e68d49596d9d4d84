"""A few strikes; tests/slow has them all."""

import pytest

from harness.campaign import PHASES, Life

pytestmark = pytest.mark.slow

CASES = {
    "killed": [
        ("kill after", "compute POST /v2.1/servers", 1),
        ("kill after", "compute POST /v2.1/servers/ID/action resize", 0),
        ("kill after", "network DELETE /v2.0/routers/ID", 0),
    ],
    "killed at a share": [
        ("kill after", "share POST /v2/ID/shares", 0),
        ("kill before", "share POST /v2/ID/shares/ID/action deny_access", 0),
        ("kill after", "share DELETE /v2/ID/shares/ID", 0),
    ],
    "failed": [
        ("refuse", "network POST /v2.0/subnets", 0),
        ("drop the reply", "compute POST /v2.1/servers/ID/os-volume_attachments", 0),
        ("drop the reply", "compute DELETE /v2.1/servers/ID", 0),
    ],
}


@pytest.mark.parametrize("case", CASES)
def test_the_next_run_converges(cloud, tmp_path, case):
    with Life(cloud, tmp_path) as life:
        for phase, strike in zip(PHASES, CASES[case]):
            getattr(life, phase)(strike)
            assert life.struck, strike
