"""Slurm with tens of thousands of users."""

import os

import pytest

COUNT = int(os.environ.get("MUSTER_USERS", "20000"))


@pytest.mark.slow
def test_the_controller_reloads_and_the_last_user_runs_a_job(single):
    users = [{"name": f"user{number}", "uid": 100_000 + number} for number in range(COUNT)]
    single.vars["basic_users_users"] += users
    single.vars |= {"basic_users_guest_count": 999, "basic_users_generate_ssh_key": False}
    single.site()
    single.site("--tags=slurm", slurm_config={"MaxArraySize": 77})
    # With the clients' own limit of ten seconds.
    single.on("control-0", "scontrol reconfigure")
    for name, account in ((users[-1]["name"], "users"), ("guest999", "guests")):
        assert single.on("control-0", f"cd /; runuser -u {name} -- srun printenv SLURM_JOB_ACCOUNT") == account
