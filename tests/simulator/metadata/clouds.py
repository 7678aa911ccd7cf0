"""The simulated metadata services, by provider name."""

from __future__ import annotations

from .gce import Gce
from .yandex import Yandex

SIMULATORS = {simulator.provider: simulator for simulator in (Gce, Yandex)}
