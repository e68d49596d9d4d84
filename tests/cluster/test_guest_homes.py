"""A guest's name through two courses."""

import pytest


@pytest.mark.slow
def test_the_next_course_gets_fresh_homes_and_a_new_passphrase_does_not(new_cluster):
    def as_guest(script):
        done = cluster.ssh_with_password("guest001", cluster.guests()["guest001"], script)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    cluster = new_cluster(compute=(), basic_users_guest_count=1).up()
    job = as_guest("echo private >diary; sbatch --parsable --hold --wrap=true")
    cluster.adhoc("secrets", secrets_rotate="guest001")
    assert as_guest("cat diary") == "private"

    cluster.site("--tags=basic_users", basic_users_guest_count=0)
    assert f"still have Slurm job {job};" in cluster.site("--tags=basic_users", ok=False).words
    cluster.on("control-0", f"scancel {job}")
    cluster.site("--tags=basic_users")
    assert as_guest("ls; ls /home/.former-guests 2>&1 | grep -o denied") == "denied"
    assert cluster.on("control-0", "cat /home/.former-guests/guest001.1/diary") == "private"
    assert not cluster.site("--tags=basic_users").changed
