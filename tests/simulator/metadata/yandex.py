"""Yandex Cloud's metadata service. Whether it holds a long poll is not known, so `holds_polls` gives both."""

from __future__ import annotations

from .tree import TreeService
from .wire import Reply


class Yandex(TreeService):
    provider = "yandex"
    kinds = ("terminate", "migrate")
    enabled = True  # the VM's gceHttpEndpoint option

    def _keys(self):
        return {
            "instance/id": "fhm0b28lgfp4tkoa3jl6",
            "instance/name": self.name,
            "instance/zone": "projects/b1gcloud000000000000/zones/ru-central1-a",
            "instance/vendor/cloud-id": "b1gcloud000000000000",
            "instance/vendor/folder-id": "b1gfolder00000000000",
            "yandex/folder-id": "b1gfolder00000000000",
        }

    def _announce(self, kind, starts_in):
        if not self.preemptible:  # a preemptible VM is never told
            super()._announce(kind, starts_in)

    def _answer(self, request):
        return super()._answer(request) if self.enabled else Reply(400, "Bad Request")
