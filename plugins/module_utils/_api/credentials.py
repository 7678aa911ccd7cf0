"""Access tokens, from whatever credentials each cloud's users already have."""

from __future__ import annotations

import json
import os
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import quote

from .._core.errors import ConfigError, HostgraceError
from .._core.schema import text, within
from .libraries import needs
from .model import Json
from .transport import READ_TIMEOUT, ApiError, Client, Deadline, Token

AUTH_KINDS = ("accesstoken", "serviceaccount", "machineaccount", "application")
METADATA_HOST = "169.254.169.254"
GOOGLE_SCOPES = ["https://www.googleapis.com/auth/compute"]
GOOGLE_KEY_VARIABLE = "GOOGLE_APPLICATION_CREDENTIALS"
MAX_KEY_BYTES = 64 * 1024
GOOGLE, YANDEX = "Google Cloud", "Yandex Cloud"
TOKEN_PREFIXES = {"ya29": GOOGLE, "t1": YANDEX}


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

    cloud: str
    order: tuple[str, ...]  # of preference, when both a token and a key are given
    from_key: Callable[[Json], str]
    by_default: Callable[[], str]
    from_machine: Callable[[], str]

    def own(self, token: str) -> str:
        """Refuse the other cloud's token. The two metadata services answer the same request, so it is easily had."""
        owner = TOKEN_PREFIXES.get(token.partition(".")[0], self.cloud)
        if owner != self.cloud:
            raise HostgraceError(f"the access token is from {owner}, so it is not sent to {self.cloud}")
        return token

    def fetch(self, source: Callable[[], str]) -> str:
        try:
            return self.own(source())
        except ApiError as error:  # callers must not take it for the answer to their own request
            raise HostgraceError(f"got no token from {self.cloud}: {error}") from None


def choose_token(options: Mapping[str, Any], issuer: Issuer) -> Token:
    """Use the credentials that `auth_kind` names, or else those that are given, or else the cloud's defaults."""
    token = options.get("access_token")
    key = options.get("service_account_file") or options.get("service_account_contents")
    given = {"accesstoken": token, "serviceaccount": key}
    kind = options.get("auth_kind") or next(filter(given.get, issuer.order), None)
    if kind == "accesstoken":
        if not token:
            raise ConfigError("auth_kind accesstoken needs access_token")
        return GivenToken(issuer.own(token))
    if kind == "serviceaccount":
        if not key:
            raise ConfigError("auth_kind serviceaccount needs service_account_file or service_account_contents")
        return FetchedToken(partial(issuer.fetch, partial(issuer.from_key, read_key(key))))
    if not kind and "api_endpoint" in options:
        raise ConfigError(
            "this machine's own credentials are not sent to an api_endpoint unasked; "
            "give access_token or service_account_file, or set auth_kind"
        )
    return FetchedToken(partial(issuer.fetch, issuer.from_machine if kind == "machineaccount" else issuer.by_default))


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
                key = json.loads(source, strict=False)  # a shell or YAML may have turned each \n into a line break
            else:
                with open(os.path.expanduser(source), "rb") as file:
                    key = json.loads(file.read(MAX_KEY_BYTES), strict=False)
        except OSError as error:
            raise ConfigError(f"it is neither JSON nor a file that can be read: {error.strerror}") from None
        except ValueError:
            raise ConfigError(f"expected the cloud's JSON key file, of at most {MAX_KEY_BYTES} bytes") from None
        if not isinstance(key, dict) or not isinstance(key.get("private_key"), str):
            raise ConfigError("it has no private_key")
    return key


def google_issuer(options: Mapping[str, Any], deadline: Deadline) -> Issuer:
    scopes = options.get("scopes", GOOGLE_SCOPES)

    def from_key(key: Json) -> str:
        with needs("google-auth"):
            from google.oauth2.service_account import Credentials

        _require(key, GOOGLE, "client_email", "token_uri")
        return _google_token(lambda: Credentials.from_service_account_info(key, scopes=scopes), options, deadline)

    def by_default() -> str:
        with needs("google-auth"):
            import google.auth

        return _google_token(lambda: google.auth.default(scopes=scopes)[0], options, deadline)

    account = options.get("service_account_email", "default")
    from_machine = partial(_machine_token, "GCE_METADATA_HOST", account, deadline)
    return Issuer(GOOGLE, ("accesstoken", "serviceaccount"), from_key, by_default, from_machine)


def yandex_issuer(options: Mapping[str, Any], deadline: Deadline, iam: str) -> Issuer:
    path = "/iam/v1/tokens"

    def from_key(key: Json) -> str:
        url = options.get("api_endpoint", iam) + path
        return str(Client(deadline).call("POST", url, json={"jwt": _yandex_jwt(key, iam + path)})["iamToken"])

    from_machine = partial(_machine_token, "YC_METADATA_ADDR", "default", deadline)
    order = ("serviceaccount", "accesstoken")  # as Terraform reads the same variables
    return Issuer(YANDEX, order, from_key, from_machine, from_machine)


def _google_token(load: Callable[[], Any], options: Mapping[str, Any], deadline: Deadline) -> str:
    from google.auth.credentials import CredentialsWithTokenUri
    from google.auth.exceptions import GoogleAuthError, TransportError
    from google.auth.transport.requests import Request

    def attempt() -> str:
        try:
            credentials = load()
            if "api_endpoint" in options and isinstance(credentials, CredentialsWithTokenUri):
                credentials = credentials.with_token_uri(options["api_endpoint"] + "/token")
            credentials.refresh(partial(Request(), timeout=min(max(deadline.left(), 1.0), READ_TIMEOUT)))
        except GoogleAuthError as error:
            message = str(error.args[0])
            if path := os.environ.get(GOOGLE_KEY_VARIABLE):  # it may hold the key itself, by mistake
                message = message.replace(path, f"${GOOGLE_KEY_VARIABLE}")
            raise ApiError(message, None if isinstance(error, TransportError) else 400) from None
        except ValueError:
            raise ConfigError("service account key: its private_key is damaged") from None
        return str(credentials.token)

    return Client(deadline).retry(attempt)


def _yandex_jwt(key: Json, audience: str) -> str:
    with needs("PyJWT[crypto]"):
        import jwt
        from jwt.algorithms import RSAPSSAlgorithm  # noqa: F401 - it is there only with the extra

    _require(key, YANDEX, "id", "service_account_id")
    now = int(time.time())
    claims = {"iss": key["service_account_id"], "aud": audience, "iat": now, "exp": now + 600}
    pem = "".join(key["private_key"].partition("-----BEGIN")[1:])  # a notice may come before the header
    try:
        return jwt.encode(claims, pem, algorithm="PS256", headers={"kid": key["id"]})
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
