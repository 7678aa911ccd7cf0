"""Route and check requests by the messages of Yandex Cloud's own SDK."""

from __future__ import annotations

import re
from dataclasses import dataclass

from google.api import annotations_pb2
from google.protobuf import json_format, message_factory
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message
from yandex.cloud.compute.v1 import instance_service_pb2, maintenance_service_pb2
from yandex.cloud.iam.v1 import iam_token_service_pb2
from yandex.cloud.loadbalancer.v1 import network_load_balancer_service_pb2, target_group_service_pb2
from yandex.cloud.operation import operation_service_pb2

MODULES = (
    instance_service_pb2,
    maintenance_service_pb2,
    iam_token_service_pb2,
    network_load_balancer_service_pb2,
    target_group_service_pb2,
    operation_service_pb2,
)
SERVICES = {name: service for module in MODULES for name, service in module.DESCRIPTOR.services_by_name.items()}


@dataclass(frozen=True)
class Route:
    method: MethodDescriptor
    in_path: dict[str, str]
    has_body: bool

    def request(self, query: dict, body: dict | None) -> Message:
        """Parse a request as protobuf's reference parser does, or raise ParseError."""
        if (body is not None) != self.has_body or (query and self.has_body):
            raise json_format.ParseError("the fields belong in the " + ("body" if self.has_body else "query"))
        message = message_factory.GetMessageClass(self.method.input_type)()
        return json_format.ParseDict({**query, **(body or {}), **self.in_path}, message)

    def answer(self, document: dict) -> dict:
        """Pass an answer through its message, which refuses unknown fields and drops default values."""
        message = message_factory.GetMessageClass(self.method.output_type)()
        return json_format.MessageToDict(json_format.ParseDict(document, message))


def match(name: str, verb: str, path: str) -> Route | None:
    service, short_name = name.split(".")
    method = SERVICES[service].methods_by_name[short_name]
    rule = method.GetOptions().Extensions[annotations_pb2.http]
    kind = rule.WhichOneof("pattern")
    found = re.fullmatch(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/:]+)", getattr(rule, kind)), path)
    return Route(method, found.groupdict(), bool(rule.body)) if found and verb == kind.upper() else None
