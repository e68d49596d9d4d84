"""Written by Muster. Slurm's MailProg, which is called with `-s SUBJECT RECIPIENTS`."""

import json
import os
import smtplib
import ssl
import sys
from email.message import EmailMessage
from email.utils import formatdate, make_msgid, parseaddr
from pathlib import Path

DETAILS = ("ID", "NAME", "USER", "PARTITION", "STATE", "NODELIST", "RUN_TIME", "EXIT_CODE_MAX", "WORK_DIR")


def main() -> None:
    settings = json.loads(Path("/etc/muster/mail.json").read_text())
    _flag, subject, recipients = sys.argv[1:]
    domain = settings["domain"] or parseaddr(settings["sender"])[1].rpartition("@")[2]
    message = EmailMessage()
    message["From"], message["Subject"] = settings["sender"], " ".join(subject.split())
    message["To"] = ", ".join(it if "@" in it else f"{it}@{domain}" for it in recipients.split(","))
    message["Date"], message["Message-ID"] = formatdate(), make_msgid(domain=domain)
    details = {name.lower(): os.environ.get(f"SLURM_JOB_{name}") for name in DETAILS}
    of_the_job = "".join(f"{name}: {value}\n" for name, value in details.items() if value)
    message.set_content(os.environ.get("MUSTER_MAIL_TEXT", of_the_job))
    with smtplib.SMTP(settings["relay"], int(settings["port"]), timeout=30) as relay:
        if settings["tls"]:
            relay.starttls(context=ssl.create_default_context())
        if settings["user"]:
            relay.login(str(settings["user"]), str(settings["password"]).rstrip("\r\n"))
        relay.send_message(message)


if __name__ == "__main__":
    main()
