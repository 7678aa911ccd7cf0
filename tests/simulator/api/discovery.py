"""Check requests and answers against Google's discovery document for Compute Engine."""

from __future__ import annotations

import json
import re
from functools import cache
from importlib.resources import files

TYPES = {"string": str, "boolean": bool, "integer": int, "number": float, "array": list, "object": dict}


class Mismatch(Exception):
    pass


@cache
def document() -> dict:
    return json.loads((files("googleapiclient") / "discovery_cache/documents/compute.v1.json").read_bytes())


def match(name: str, verb: str, path: str) -> tuple[dict, dict[str, str]] | None:
    """If `verb` and `path` call the method `name`, return its definition and the values in the path."""
    resource, short_name = name.split(".")
    method = document()["resources"][resource]["methods"][short_name]
    pattern = re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", document()["basePath"] + method["path"])
    found = re.fullmatch(pattern, path)
    return (method, found.groupdict()) if found and verb == method["httpMethod"] else None


def check_request(method: dict, parameters: dict[str, str], body: object) -> None:
    for name, value in parameters.items():
        rule = method["parameters"].get(name) or document()["parameters"].get(name)
        if rule is None:
            raise Mismatch(f"Unknown parameter '{name}'")
        pattern = rule.get("pattern") or {"boolean": "true|false", "integer": r"\d+"}.get(rule["type"], ".*")
        if not re.fullmatch(pattern, value):
            raise Mismatch(f"Invalid value for field '{name}': '{value}'")
    if "request" in method:
        check(body, method["request"])
    elif body is not None:
        raise Mismatch("This method takes no body")


def check(value: object, schema: dict, where: str = "resource") -> None:
    schema = document()["schemas"][schema["$ref"]] if "$ref" in schema else schema
    wrong_number = "int64" in schema.get("format", "") and not str(value).isdecimal()
    if type(value) is not TYPES[schema["type"]] or value not in schema.get("enum", [value]) or wrong_number:
        raise Mismatch(f"Invalid value for field '{where}': {value!r}")
    if isinstance(value, list):
        for item in value:
            check(item, schema["items"], f"{where}[]")
    if isinstance(value, dict):
        for key, item in value.items():
            rule = schema.get("properties", {}).get(key) or schema.get("additionalProperties")
            if rule is None:
                raise Mismatch(f"Unknown field '{where}.{key}'")
            check(item, rule, f"{where}.{key}")
