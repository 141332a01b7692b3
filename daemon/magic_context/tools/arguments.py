"""Reads tool arguments as models really send them."""

import contextlib
import json
import re
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from magic_context.errors import UserError
from magic_context.transcript.text import clean

T = TypeVar("T", bound=msgspec.Struct)


def parse(arguments: object, kind: type[T]) -> T:
    """Accept numbers as strings, lists as JSON or comma-separated text, null or "" for nothing, any case, plurals."""
    try:
        return msgspec.convert(_tidy(arguments, inspect.type_info(kind)), kind, strict=False)
    except msgspec.ValidationError as error:
        raise UserError(f"Invalid arguments: {error}. Check the tool's schema and call it again.") from error


def _fold(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "").replace(" ", "")


def _from_json(value: Any) -> Any:
    if isinstance(value, str) and value.lstrip()[:1] in ("[", "{"):
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def _blank(value: Any, kind: inspect.Type) -> bool:
    """Whether a value only says that the field is left out. In free text, "null" may be meant."""
    options = kind.types if isinstance(kind, inspect.UnionType) else (kind,)
    if isinstance(value, str):
        text = any(isinstance(option, inspect.StrType | inspect.AnyType) for option in options)
        return not value.strip() or (not text and _fold(value) in ("null", "none", "undefined"))
    lists = any(isinstance(option, inspect.CollectionType) for option in options)
    return value is None or (value == [] and not lists)


def _tidy(value: Any, kind: inspect.Type) -> Any:
    match kind:
        case inspect.UnionType(types=types):
            real = [option for option in types if not isinstance(option, inspect.NoneType)]
            return _tidy(value, real[0]) if len(real) == 1 else value
        case inspect.StructType(fields=fields) if isinstance(value := _from_json(value), dict):
            known = {_fold(field.encode_name): field for field in fields}
            tidied = {}
            for name, item in value.items():
                field = known.get(_fold(name))
                if field is None:
                    tidied[name] = item
                elif field.required or not _blank(item, field.type):
                    tidied[field.encode_name] = _tidy(item, field.type)
            return tidied
        case inspect.ListType(item_type=inner) | inspect.VarTupleType(item_type=inner):
            value = _from_json(value)
            if isinstance(value, str):
                gap = r"[\s,]+" if isinstance(inner, inspect.IntType) else ","
                value = [item.strip() for item in re.split(gap, value.strip("[] ")) if item.strip()]
            return [_tidy(item, inner) for item in (value if isinstance(value, list) else [value])]
        case inspect.LiteralType(values=values) if isinstance(value, str):
            folded = _fold(value.strip("'\""))
            spellings = folded, re.sub("ies$", "y", folded).removesuffix("s")
            if found := [option for option in values if _fold(str(option)) in spellings]:
                return found[0]
            raise UserError(f"{clean(value[:80])!r} is not a valid choice. Use one of: {', '.join(map(str, values))}.")
        case inspect.IntType() if isinstance(value, str):
            return clean(value).strip().removeprefix("#")
        case inspect.StrType() if isinstance(value, str | int | float) and not isinstance(value, bool):
            return clean(str(value))
    return value
