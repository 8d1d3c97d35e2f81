"""Holds a stack, as boto3 read it, against a description of what it should be."""

import json
import re
from typing import Any

from account import Account, Record


def ids_in(stack: str, account: Account) -> dict[str, str]:
    """The id or ARN for each of the stack's `ecsmith:key` tags. Of several revisions, it is the newest's."""
    ids: dict[str, str] = {}
    for name, record in sorted(account.items(), key=lambda item: item[1].get("revision", 0)):
        key = record["tags"].get("ecsmith:key", "")
        # A pool's instances and their volumes all share one key.
        if record["tags"].get("ecsmith:stack") == stack and not key.startswith("host/"):
            assert key not in ids or "revision" in record, f"there are two of {key}"
            ids[key] = name
    return ids


def resources_of(stack: str, account: Account) -> dict[str, Record]:
    """The stack's resources by their keys, which also stand in for the ids that link them."""
    ids = ids_in(stack, account)
    keys = {name: key for key, name in ids.items()}
    longest_first = re.compile("|".join(map(re.escape, sorted(keys, key=len, reverse=True))))
    return {
        key: json.loads(longest_first.sub(lambda found: keys[found[0]], json.dumps(account[name])))
        for key, name in ids.items()
    }


def added_to(before: Account, after: Account) -> Account:
    return {name: record for name, record in after.items() if name not in before}


def nat_interface(stack: str, account: Account) -> str:
    """The interface of the stack's NAT gateway. AWS deletes it with the gateway, and moto never does."""
    [address] = account[ids_in(stack, account)["nat_gateway/us-east-1a"]]["NatGatewayAddresses"]
    return str(address["NetworkInterfaceId"])


def differences(expected: dict[str, Record], found: dict[str, Record]) -> dict[str, Any]:
    """What was found wherever it is not as expected, by path. An absent member is None.

    The same resources must exist. Within one, members that are not mentioned and the order of lists are free.
    """
    unexpected = {key: "unexpected" for key in found.keys() - expected.keys()}
    return unexpected | _differences(expected, found, "")


def _differences(expected: Any, found: Any, path: str) -> dict[str, Any]:
    if isinstance(expected, dict) and isinstance(found, dict):
        parts = [_differences(it, found.get(name), f"{path} {name}") for name, it in expected.items()]
        return {place: value for part in parts for place, value in part.items()}
    seen = _like([expected], found)
    return {} if seen == _like([expected], expected) else {path.strip(): seen}


def _like(patterns: list[Any], value: Any) -> Any:
    """The value with its lists sorted, and only the members that one of the patterns mentions."""
    if isinstance(value, list):
        items = [item for pattern in patterns if isinstance(pattern, list) for item in pattern]
        return sorted((_like(items, item) for item in value), key=json.dumps)
    maps = [pattern for pattern in patterns if isinstance(pattern, dict)]
    if isinstance(value, dict) and maps:
        inner = {name: [it[name] for it in maps if name in it] for name in sorted(value)}
        return {name: _like(patterns, value[name]) for name, patterns in inner.items() if patterns}
    return value
