"""The clouds by name, and which of them this machine is in."""

from __future__ import annotations

from pathlib import Path

from .._core import schema
from .._core.config import read_endpoint
from .._core.errors import ConfigError
from .aws import Aws
from .azure import Azure
from .gce import Gce
from .provider import Provider
from .yandex import Yandex

# Yandex Cloud comes first, as its VMs imitate those of others.
PROVIDERS: dict[str, type[Provider]] = {cloud.name: cloud for cloud in (Yandex, Gce, Aws, Azure)}

_ALIASES = {
    "gce": ("gcp", "google", "google_cloud", "compute_engine", "google_compute_engine"),
    "yandex": ("yc", "yandex_cloud", "yandexcloud"),
    "aws": ("ec2", "amazon", "amazon_ec2"),
    "azure": ("microsoft_azure",),
}

read_provider = schema.choice(
    ("auto", *PROVIDERS), {alias: name for name, aliases in _ALIASES.items() for alias in aliases}
)


def detect(dmi_directory: Path = Path("/sys/class/dmi/id")) -> str:
    """Name this machine's cloud from what its firmware says. Nothing is sent to the network."""

    def dmi(field: str) -> str:
        try:
            return (dmi_directory / field).read_text(errors="replace").strip()
        except OSError:
            return ""

    for name, cloud in PROVIDERS.items():
        if cloud.recognises(dmi):
            return name
    raise ConfigError(
        f"cannot tell which cloud this machine is in (its DMI vendor is {dmi('sys_vendor')!r}, "
        f"its product {dmi('product_name')!r}); set the provider to one of {', '.join(sorted(PROVIDERS))}"
    )


def connect(name: str, endpoint: str | None = None) -> Provider:
    """Return the provider of that name, without touching the network. With no endpoint it uses the cloud's own."""
    with schema.within("provider"):
        name = read_provider(name)
    with schema.within("endpoint"):
        endpoint = read_endpoint(endpoint) if endpoint else None
    return PROVIDERS[detect() if name == "auto" else name](endpoint)
