"""The token service, for an admin's key or login, and the metadata service."""

import base64
import json
import secrets
import time

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from harness.gcp_cloud.catalog import PROJECT_ID
from harness.gcp_cloud.discovery import Refusal

SCOPE = "https://www.googleapis.com/auth/cloud-platform"
METADATA = "/computeMetadata/v1/"
TOKEN_PATH = f"{METADATA}instance/service-accounts/default/token"


def _decoded(text):
    return base64.urlsafe_b64decode(f"{text}==")


class Tokens:
    def __init__(self, uri):
        self._uri, self._key = uri, rsa.generate_private_key(65537, 2048)
        # Each token's service account; None is the admin.
        self.accounts = {}
        form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        self.key_file = {
            "type": "service_account",
            "project_id": PROJECT_ID,
            "private_key_id": "1",
            "private_key": self._key.private_bytes(*form).decode(),
            "client_email": f"admin@{PROJECT_ID}.iam.gserviceaccount.com",
            "token_uri": uri,
        }
        self.login_file = {"type": "authorized_user"} | {
            name: secrets.token_hex(8) for name in ("client_id", "client_secret", "refresh_token")
        }

    def issue(self, account):
        self.accounts[token := f"ya29.{secrets.token_hex(16)}"] = account
        return {"access_token": token, "expires_in": 3599, "token_type": "Bearer"}

    def account_of(self, authorization):
        if (token := authorization.removeprefix("Bearer ")) not in self.accounts:
            raise Refusal(401, "authError", "Request had invalid authentication credentials")
        return self.accounts[token]

    def exchange(self, form):
        if form.get("grant_type") == "refresh_token":
            is_valid = all(form.get(name) == it for name, it in self.login_file.items() if name != "type")
        else:
            is_valid = form.get("grant_type") == "urn:ietf:params:oauth:grant-type:jwt-bearer"
            is_valid = is_valid and self._is_signed(form["assertion"])
        return (200, self.issue(None)) if is_valid else (400, {"error": "invalid_grant"})

    def _is_signed(self, assertion):
        signed, signature = assertion.rsplit(".", 1)
        try:
            self._key.public_key().verify(_decoded(signature), signed.encode(), padding.PKCS1v15(), hashes.SHA256())
        except InvalidSignature:
            return False
        claims = json.loads(_decoded(signed.split(".")[1]))
        is_current = time.time() < claims["exp"] <= claims["iat"] + 3600
        return is_current and claims["aud"] == self._uri and SCOPE in claims["scope"].split()

    def metadata(self, environ, instance, is_preempted):
        if environ.get("HTTP_METADATA_FLAVOR") != "Google" or "HTTP_X_FORWARDED_FOR" in environ:
            return 403, "Missing Metadata-Flavor:Google header"
        if instance and environ["PATH_INFO"] == f"{METADATA}instance/preempted":
            return 200, "TRUE" if is_preempted else "FALSE"
        accounts = [it for it in (instance or {}).get("serviceAccounts", []) if SCOPE in it["scopes"]]
        if accounts and environ["PATH_INFO"] == TOKEN_PATH:
            return 200, self.issue(accounts[0]["email"])
        return 404, "Not Found"
