"""The simulated metadata services, by provider name."""

from __future__ import annotations

from .aws import Aws
from .azure import Azure
from .gce import Gce
from .yandex import Yandex

SIMULATORS = {simulator.provider: simulator for simulator in (Gce, Yandex, Aws, Azure)}
