"""An emulator's account, as our client and boto3 both see it."""

import re
from datetime import datetime, timedelta
from typing import Any

from botocore import xform_name
from botocore.handlers import json_decode_policies

from driver import Driver, plain
from servers import Server

ROLE = "arn:aws:iam::123456789012:role/shop"
INSTANT = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+Z")


class Account:
    """Writes go through our client. Reads go through both, and must agree."""

    def __init__(self, driver: Driver, server: Server) -> None:
        self.driver, self.server = driver, server

    def ask(self, service: str, operation: str, /, **parameters: Any) -> Any:
        fields = {"service": service, "operation": operation, "input": parameters}
        return self.driver.ask("fetch", endpoint_url=self.server.url, **fields)

    def write(self, service: str, operation: str, /, **parameters: Any) -> Any:
        answer = self.ask(service, operation, **parameters)
        assert "error" not in answer, answer
        return answer["output"]

    def read(self, service: str, operation: str, /, **parameters: Any) -> Any:
        ours = self.write(service, operation, **parameters)
        client = self.server.client(service)
        client.meta.events.unregister("after-call.iam", handler=json_decode_policies)
        theirs = plain(getattr(client, xform_name(operation))(**parameters))
        assert restricted(ours, theirs) == without_blanks(theirs), f"{ours} is not {theirs}"
        return ours


def without_blanks(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: without_blanks(item) for name, item in value.items() if item is not None}
    return [without_blanks(item) for item in value] if isinstance(value, list) else value


def restricted(ours: Any, theirs: Any) -> Any:
    """Our ECS types keep members that the model lacks, and boto3 drops them."""
    if isinstance(ours, dict) and isinstance(theirs, dict):
        return {name: restricted(item, theirs[name]) for name, item in ours.items() if name in theirs}
    if isinstance(ours, list) and isinstance(theirs, list):
        return [restricted(*pair) for pair in zip(ours, theirs, strict=True)]
    return theirs if is_same_instant(ours, theirs) else ours


def is_same_instant(ours: Any, theirs: Any) -> bool:
    """JSON gives a time as a float, whose last digit may be rounded either way."""
    if not all(isinstance(value, str) and INSTANT.fullmatch(value) for value in (ours, theirs)):
        return False
    return abs(datetime.fromisoformat(ours) - datetime.fromisoformat(theirs)) <= timedelta(microseconds=1)
