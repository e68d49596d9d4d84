"""A guest's name that goes to somebody else."""

from harness.accounts import HASH, OTHER_HASH

ASIDE = "/home/.former-guests"


def course(admission, password=HASH, count=2):
    names = range(1, count + 1)
    guests = [{"name": f"guest00{n}", "uid": 58000 + n, "password": password, "admission": admission} for n in names]
    return {"guests": guests, "exclusive": True}


def test_a_new_guest_gets_a_fresh_home_and_nothing_of_the_former_one_runs(host):
    host.settle(**course("spring"))
    host.as_user("guest001", "echo private >/home/guest001/diary")
    former_key = host.sh("cat /home/guest001/.ssh/id_ed25519.pub").split()[1]
    host.write("/var/spool/cron/crontabs/guest001", "* * * * * true\n")
    pid = host.sh("setpriv --reuid 58001 sleep 600 &>/dev/null & echo $!")
    host.wait_until(f"grep -qx sleep /proc/{pid}/comm")
    host.settle(exclusive=True)

    before = host.snapshot()
    assert host.converge(**course("autumn"), check=True)["changed"] and host.snapshot() == before
    assert ASIDE in host.settle(**course("autumn"))["warnings"][0]
    assert host.sh("ls -A /home/guest001").split() == [".config", ".profile", ".ssh"]
    assert former_key not in host.authorized_keys("guest001")
    assert host.sh(f"cat {ASIDE}/guest001.1/diary") == "private"
    assert not host.succeeds(f"setpriv --reuid 58001 cat {ASIDE}/guest001.1/diary")
    assert not host.succeeds(f"grep -q '^State:.S' /proc/{pid}/status")
    assert not host.succeeds("test -e /var/spool/cron/crontabs/guest001")

    host.settle(**course("winter", count=1))
    assert host.sh(f"cd {ASIDE}; echo guest*") == "guest001.1 guest001.2 guest002.1"


def test_a_guest_keeps_the_home_through_a_new_passphrase_and_a_rebuilt_server(host):
    host.sh("mkdir /run/fresh; cp -a /etc/{passwd,shadow,group,gshadow} /run/fresh")
    # The guests of the first release have no admission.
    for admission in ["", "spring"]:
        host.converge(**course(admission))
        assert not host.succeeds("test -e /home/guest001/diary")
        host.as_user("guest001", "touch /home/guest001/diary")
        host.settle(**course(admission, OTHER_HASH))
        host.sh("rm -r /etc/muster; cp -a /run/fresh/* /etc")
        host.settle(**course(admission))
        assert host.succeeds("test -e /home/guest001/diary")
        host.sh("rm -r /etc/muster; cp -a /run/fresh/* /etc")


def test_a_name_does_not_change_hands_under_a_former_guests_job(host):
    host.converge(**course("spring"))
    # The system's own, where there is one, would come first.
    host.sh("touch /run/none; [ ! -e /usr/bin/squeue ] || mount --bind /run/none /usr/bin/squeue")
    host.add_program("squeue", "echo 2001 41; echo 58002 42")
    assert "Slurm job 42;" in host.refusal(**course("autumn"))
    host.settle(**course("autumn", count=1))
