"""Access tokens, from whatever credentials each cloud's users already have."""

from __future__ import annotations

import json
import os
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from .._core.errors import ConfigError, HostgraceError
from .._core.schema import text, within
from .model import Json
from .transport import Client, Deadline, Token

AUTH_KINDS = ("accesstoken", "serviceaccount", "machineaccount", "application")
METADATA_HOST = "169.254.169.254"
GOOGLE_SCOPES = ["https://www.googleapis.com/auth/compute"]
MAX_KEY_BYTES = 64 * 1024


class GivenToken:
    def __init__(self, value: str) -> None:
        self._value = value

    def value(self) -> str:
        return self._value

    def renew(self) -> bool:
        return False


class FetchedToken:
    """A token that is fetched when first needed, and again after the API has refused it."""

    def __init__(self, fetch: Callable[[], str]) -> None:
        self._fetch = fetch
        self._value = ""

    def value(self) -> str:
        self._value = self._value or self._fetch()
        return self._value

    def renew(self) -> bool:
        self._value = ""
        return True


@dataclass(frozen=True)
class Issuer:
    """What differs between clouds in getting a token."""

    from_key: Callable[[Json], str]
    by_default: Callable[[], str]
    from_machine: Callable[[], str]


def choose_token(options: Mapping[str, Any], issuer: Issuer) -> Token:
    """Use the credentials that `auth_kind` names, or else the first of: a token, a key, the cloud's defaults."""
    key = options.get("service_account_file") or options.get("service_account_contents")
    kind = options.get("auth_kind") or ("accesstoken" if "access_token" in options else key and "serviceaccount")
    if kind == "accesstoken":
        if "access_token" not in options:
            raise ConfigError("auth_kind accesstoken needs access_token")
        return GivenToken(options["access_token"])
    if kind == "serviceaccount":
        if not key:
            raise ConfigError("auth_kind serviceaccount needs service_account_file or service_account_contents")
        return FetchedToken(partial(issuer.from_key, read_key(key)))
    if not kind and "api_endpoint" in options:
        raise ConfigError(
            "this machine's own credentials are not sent to an api_endpoint unasked; "
            "give access_token or service_account_file, or set auth_kind"
        )
    return FetchedToken(issuer.from_machine if kind == "machineaccount" else issuer.by_default)


def access_token(value: Any) -> str:
    token = re.sub(r"(?i)^bearer +", "", text(value))
    if not re.fullmatch(r"[!-~]+", token):
        raise ConfigError("expected one token, in ASCII and with no spaces")
    return token


def key_source(value: Any) -> str:
    """Read a key's path or its JSON, which a YAML file may have turned into a mapping."""
    return json.dumps(dict(value)) if isinstance(value, Mapping) else text(value)


def read_key(source: str) -> Json:
    """Read a key from its JSON or its path. Errors show neither, as one may have been taken for the other."""
    with within("service account key"):
        try:
            if source.startswith("{"):
                key = json.loads(source)
            else:
                with Path(source).expanduser().open("rb") as file:
                    key = json.loads(file.read(MAX_KEY_BYTES))
        except OSError as error:
            raise ConfigError(f"cannot read the file: {error.strerror}") from None
        except ValueError:
            raise ConfigError(f"expected the cloud's JSON key file, of at most {MAX_KEY_BYTES} bytes") from None
        if not isinstance(key, dict) or not isinstance(key.get("private_key"), str):
            raise ConfigError("it has no private_key")
    return key


def google_issuer(options: Mapping[str, Any], deadline: Deadline) -> Issuer:
    scopes = options.get("scopes", GOOGLE_SCOPES)

    def from_key(key: Json) -> str:
        from google.oauth2.service_account import Credentials

        _require(key, "Google Cloud", "client_email", "token_uri")
        return _google_token(lambda: Credentials.from_service_account_info(key, scopes=scopes), options, deadline)

    def by_default() -> str:
        import google.auth

        return _google_token(lambda: google.auth.default(scopes=scopes)[0], options, deadline)

    account = options.get("service_account_email", "default")
    return Issuer(from_key, by_default, partial(_machine_token, "GCE_METADATA_HOST", account, deadline))


def yandex_issuer(options: Mapping[str, Any], deadline: Deadline, iam: str) -> Issuer:
    path = "/iam/v1/tokens"

    def from_key(key: Json) -> str:
        url = options.get("api_endpoint", iam) + path
        return str(Client(deadline).call("POST", url, json={"jwt": _yandex_jwt(key, iam + path)})["iamToken"])

    from_machine = partial(_machine_token, "YC_METADATA_ADDR", "default", deadline)
    return Issuer(from_key, from_machine, from_machine)


def _google_token(load: Callable[[], Any], options: Mapping[str, Any], deadline: Deadline) -> str:
    from google.auth.credentials import CredentialsWithTokenUri
    from google.auth.exceptions import GoogleAuthError
    from google.auth.transport.requests import Request

    try:
        credentials = load()
        if "api_endpoint" in options and isinstance(credentials, CredentialsWithTokenUri):
            credentials = credentials.with_token_uri(options["api_endpoint"] + "/token")
        credentials.refresh(partial(Request(), timeout=max(deadline.left(), 1.0)))
    except GoogleAuthError as error:
        raise HostgraceError(f"got no token from Google Cloud: {error.args[0]}") from None
    except ValueError:
        raise ConfigError("service account key: its private_key is damaged") from None
    return str(credentials.token)


def _yandex_jwt(key: Json, audience: str) -> str:
    import jwt

    _require(key, "Yandex Cloud", "id", "service_account_id")
    now = int(time.time())
    claims = {"iss": key["service_account_id"], "aud": audience, "iat": now, "exp": now + 600}
    pem = "".join(key["private_key"].partition("-----BEGIN")[1:])  # a notice may come before the header
    try:
        return jwt.encode(claims, pem, algorithm="PS256", headers={"kid": key["id"]})
    except NotImplementedError:
        raise ImportError(name="cryptography") from None
    except (jwt.PyJWTError, ValueError):
        raise ConfigError("service account key: its private_key is damaged") from None


def _machine_token(host_variable: str, account: str, deadline: Deadline) -> str:
    client = Client(Deadline(min(deadline.left(), 10)))  # off the cloud, nothing ever answers
    client.session.trust_env = False  # the metadata service is never behind a proxy
    host = os.environ.get(host_variable) or METADATA_HOST
    url = f"http://{host}/computeMetadata/v1/instance/service-accounts/{quote(account, safe='@')}/token"
    try:
        return str(client.call("GET", url, headers={"Metadata-Flavor": "Google"})["access_token"])
    except HostgraceError as error:
        raise HostgraceError(
            f"this machine has no service account to use; give access_token or service_account_file ({error})"
        ) from None


def _require(key: Json, cloud: str, *names: str) -> None:
    for name in names:
        if not isinstance(key.get(name), str):
            raise ConfigError(f"service account key: it has no {name}, so it is not a {cloud} key")
