"""Values for any shape, made from botocore's model and so independent of our generator."""

import itertools
from datetime import UTC, datetime, timedelta
from enum import Enum
from typing import Any

AWKWARD = " &<>\"' + %20 % = ? # ; \\ / ~ * \n \r \r\n \t é 日本 🦀 \u2028 ]]> &amp; "
# The model puts this list's item name on the list itself, so botocore looks for the list under that name.
MISREAD = {"PendingLogDeliveryConfigurationList"}
# S3's members that the client has no field for. It makes the checksums itself.
LEFT_OUT = {"ChecksumAlgorithm", "ContentMD5", "LastModifiedTime", "OptionalObjectAttributesList"}
# Nor has it one for the attributes of an SNS message, which ecsmith never sends.
LEFT_OUT |= {"MessageAttributeMap"}


class Fill(Enum):
    FULL = "every member set, with two items in each collection"
    AWKWARD = "the same, with awkward characters and extreme numbers"
    BLANK = "the same, with empty strings, zeros and false"
    EMPTY_LISTS = "every member set, with the outermost collections empty"
    EMPTY_INNER_LISTS = "every member set, with the collections of scalars empty"
    NOTHING = "no member set"


def sample(shape: Any, fill: Fill) -> dict[str, Any]:
    if shape is None or fill is Fill.NOTHING:
        return {}
    return dict(_Sampler(fill).value(shape))


def members_of(shape: Any) -> dict[str, Any]:
    """An operation that takes no parameters has no shape for them."""
    return dict(shape.members) if shape else {}


def with_a_path(shape: Any, parameters: dict[str, Any]) -> dict[str, Any]:
    """The parameters, with a value for each that is part of the path. No request can do without those."""
    labels = [name for name, it in members_of(shape).items() if it.serialization.get("location") == "uri"]
    return parameters | {name: f"{name}-label" for name in labels if not parameters.get(name)}


class _Sampler:
    """Gives each scalar a value of its own, so that two members cannot be swapped unnoticed."""

    def __init__(self, fill: Fill) -> None:
        self.fill = fill
        self.numbers = itertools.count(1)

    def value(self, shape: Any) -> Any:
        if shape.type_name == "list":
            return [self.value(shape.member) for _ in self.items(shape.member)]
        if shape.type_name == "map":
            return {self.text(f"key{index}"): self.value(shape.value) for index in self.items(shape.value)}
        if shape.type_name != "structure":
            return self.scalar(shape, next(self.numbers))
        if shape.is_document_type:
            return {self.text("document"): [1, 2.5, True, None, {"deep": self.text("text")}]}
        members = [
            (name, member) for name, member in shape.members.items() if member.name not in MISREAD | LEFT_OUT
        ]
        if shape.is_tagged_union:
            members = [members[next(self.numbers) % len(members)]]
        values = {name: self.value(member) for name, member in members}
        for name, member in members:
            # A header holds only plain text, and a list with no element around it cannot be empty.
            if member.serialization.get("location") == "header" and member.type_name == "string":
                values[name] = (
                    "".join(filter(str.isalnum, values[name].encode("ascii", "ignore").decode())) or "x"
                )
            elif member.serialization.get("flattened") and values[name] == []:
                del values[name]
        return values

    def items(self, item: Any) -> range:
        is_inner = item.type_name != "structure"
        is_empty = self.fill is Fill.EMPTY_LISTS or (self.fill is Fill.EMPTY_INNER_LISTS and is_inner)
        return range(0 if is_empty else 2)

    def text(self, stem: str) -> str:
        return f" {stem}{AWKWARD}" if self.fill is Fill.AWKWARD else stem

    def scalar(self, shape: Any, number: int) -> Any:
        if self.fill is Fill.BLANK:
            epoch = datetime(1970, 1, 1, tzinfo=UTC)
            blanks = {"string": "", "blob": b"", "boolean": False, "timestamp": epoch}
            return blanks.get(shape.type_name, 0.0 if shape.type_name in ("double", "float") else 0)
        is_extreme = self.fill is Fill.AWKWARD
        match shape.type_name:
            case "string" if shape.enum and not is_extreme:
                return shape.enum[number % len(shape.enum)]
            case "string":
                return self.text(f"{shape.name}-{number}")
            case "blob":
                return self.text(f"{shape.name}-{number}").encode()
            case "integer":
                return number - 2**31 if is_extreme else number
            case "long":
                return 2**63 - number if is_extreme else number
            case "double" | "float":
                return number + 0.25
            case "boolean":
                return (number % 2 == 0) == is_extreme
            case "timestamp":
                later = timedelta(seconds=number, microseconds=123456 if is_extreme else 0)
                return datetime(2030, 1, 2, 3, 4, 5, tzinfo=UTC) + later
        raise NotImplementedError(f"no sample for a {shape.type_name}")
