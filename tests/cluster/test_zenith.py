"""The `zenith_proxy` role under real systemd. Zenith's images cannot be had, so a script stands in for podman.

The tests go in order.
"""

import json
import shlex

import pytest

from harness.cluster import wait_for

PODMAN = r"""#!/bin/sh
echo "$*" >>/run/podman.log
for word; do case $word in --volume=*:U) keys=${word#*=}; keys=${keys%%:*} ;; --name=*) name=${word#*=} ;; esac; done
case $* in
  *"zenith-client init")
    [ -e "$keys/id_zenith" ] || ssh-keygen -q -t ed25519 -N '' -f "$keys/id_zenith"
    ! cat /run/registrar-says >&2 ;;
  run*)
    sleep 3000 &
    echo $! >"/run/$name.pid"
    systemd-notify --ready --pid=$! ;;
  stop*) kill "$(cat "/run/$4.pid")" || true ;;
esac
"""
# The settings of `InitConfig` and `ConnectConfig` in Zenith's client/zenith/client/config.py at 0b0b9fc, which
# ignore an unknown one. The token comes from the environment.
NEEDED = {"ssh_identity_path": str, "registrar_url": str, "server_address": str}
OPTIONAL = {"verify_ssl": bool, "server_port": int, "forward_to_host": str, "forward_to_port": int}
OPTIONAL |= {"backend_protocol": str, "read_timeout": (int, type(None))}

PASSWORD = 'it\'s "$(a) %n\\ password" # too'
PORTAL = {"name": "portal", "token": "token-one==", "host": "10.0.0.5", "port": 443, "scheme": "https"}
PORTAL |= {"username": "azimuth", "password": PASSWORD, "read_timeout": 600}
OPERATOR = {"zenith_registrar_url": "https://registrar.example.invalid", "zenith_sshd_host": "zenith.example.invalid"}
OPERATOR |= {"zenith_registrar_verify_ssl": False, "zenith_sshd_port": 2222}
SITE = {"zenith_proxy_packages": []}
UNITS = "zenith-proxy-portal zenith-client-portal"
KEY = "/var/lib/state/zenith/portal/id_zenith"


@pytest.fixture(scope="module")
def control(single):
    single.on("control-0", "cat >/usr/local/bin/podman; chmod 755 /usr/local/bin/podman", PODMAN)
    return lambda script: single.on("control-0", script)


@pytest.fixture
def publish(single, control):
    def run(*services, ok=True, given=OPERATOR | SITE):
        variables = {"zenith_proxy_services": list(services)}
        task = {"ansible.builtin.import_role": {"name": "muster.hpc.zenith_proxy"}, "vars": given | variables}
        done = single.tasks(
            "control", task, options=["--diff", "-vvv", "--extra-vars=cluster_auto_approve=true"], ok=ok
        )
        assert "token-one" not in done.output and "%n\\ password" not in done.output
        return done

    return run


def registrations(control):
    return control("cat /run/podman.log").count("zenith-client init")


def test_without_zeniths_variables_nothing_is_published(publish):
    assert not publish(PORTAL | {"token": None}, given={}).changed


def test_bad_settings_are_named_before_any_change(publish, control):
    bad = PORTAL | {"host": "localhost", "username": "a\nZENITH_PROXY_UPSTREAM_HOST=elsewhere"}
    words = publish(bad, ok=False, given={"zenith_proxy_registry": "https://a b"}).words
    for name in ("services[0].host", "services[0].username", "zenith_registrar_url", "zenith_proxy_registry"):
        assert name in words
    assert control("ls /etc | grep -c zenith || true") == "0"


def test_a_registrar_that_refuses_fails_the_run(publish, control):
    control("echo 'The given token is invalid' >/run/registrar-says")
    assert "zenith-client-portal failed" in publish(PORTAL, ok=False).words
    assert "token is invalid" in control("journalctl --unit=zenith-client-portal")
    control("echo 'The given token has already been used' >/run/registrar-says")
    assert publish(PORTAL).changed
    control("rm /run/registrar-says")


def test_what_is_written_fits_zeniths_settings(publish, control):
    assert not publish(PORTAL).changed
    config = json.loads(control("cat /etc/zenith/portal.client.yaml"))
    assert NEEDED.keys() <= config.keys()
    assert [name for name, value in config.items() if not isinstance(value, (NEEDED | OPTIONAL)[name])] == []
    assert (config["server_port"], config["verify_ssl"], config["read_timeout"]) == (2222, False, 600)
    assert control("cat /etc/zenith/portal.token.env") == "ZENITH_CLIENT__TOKEN=token-one=="
    lines = control("cat /etc/zenith/portal.proxy.env").splitlines()
    assert dict(line.removeprefix("ZENITH_PROXY_").split("=", 1) for line in lines) == {
        "LISTEN_PORT": str(config["forward_to_port"]),
        "UPSTREAM_SCHEME": "https",
        "UPSTREAM_HOST": "10.0.0.5",
        "UPSTREAM_PORT": "443",
        "READ_TIMEOUT": "600",
        "AUTH_INJECT": "basic",
        "AUTH_BASIC_USERNAME": "azimuth",
        "AUTH_BASIC_PASSWORD": PASSWORD,
    }
    assert control(f"systemd-analyze verify {UNITS.replace('portal', 'portal.service')} 2>&1") == ""


def test_the_images_come_from_their_makers_registry_by_default(control):
    assert " ghcr.io/azimuth-cloud/zenith-proxy:" in control("cat /run/podman.log")


def test_no_user_can_read_a_secret(control):
    assert "token-one" not in control("cat /run/podman.log")
    patterns = shlex.join(["-e", "token-one", "-e", "password", "-e", "PRIVATE KEY"])
    assert control(f"runuser -u alice -- grep -rsl {patterns} /etc/zenith /var/lib/state/zenith || true") == ""


def test_after_the_proxy_dies_both_come_back_with_a_delay(control):
    def invocations():
        return control(f"systemctl show --value --property=InvocationID {UNITS}").split()

    def are_settled():
        states = control(f"systemctl is-active {UNITS} || true; systemctl list-jobs --no-legend 'zenith-*'")
        return states.split() == ["active"] * 2

    wait_for(are_settled)
    before = invocations()
    control("kill $(cat /run/zenith-proxy-portal.pid)")
    wait_for(lambda: not set(before) & set(invocations()))
    wait_for(are_settled)
    ended, started = (
        int(control(f"systemctl show --value --property={event}TimestampMonotonic zenith-proxy-portal"))
        for event in ("ActiveExit", "ActiveEnter")
    )
    assert started - ended > 3_000_000, control("journalctl --output=short-precise --unit=zenith-\\* --lines=40")


def test_a_withdrawn_service_stops_and_returns_with_its_key(publish, control):
    key, count = control(f"cat {KEY}"), registrations(control)
    assert publish().changed
    assert control("ls /etc/zenith; find /etc/systemd -name zenith\\*; pgrep -fx 'sleep 3000' || true") == ""
    publish(PORTAL)
    assert (control(f"cat {KEY}"), registrations(control)) == (key, count)
    publish(PORTAL | {"token": "token-two"})
    # The client's own restart may cut off the registration that the proxy's restart began.
    assert control(f"cat {KEY}") == key and registrations(control) - count in (1, 2)
