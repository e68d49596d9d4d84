"""Runs the programs that the drivers rely on."""

import subprocess


def run(command, check=True, stdin=""):
    done = subprocess.run(command.split(), input=stdin, capture_output=True, text=True, check=False)
    if check and done.returncode:
        raise RuntimeError(f"{command}: {done.stderr}")
    return done.stdout.strip()
