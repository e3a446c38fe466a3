"""Frozen, typed configuration that refuses what it does not know."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationError

from qlcore.errors import Refused, unknown


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


SectionT = TypeVar("SectionT", bound=Section)


def validated(section: type[SectionT], values: Mapping[str, Any], what: str) -> SectionT:
    """`values` as a `section`, or a refusal that names each bad `what`."""
    try:
        return section.model_validate(values)
    except ValidationError as error:
        problems = []
        for problem in error.errors():
            name, value = ".".join(map(str, problem["loc"])), problem["input"]
            if problem["type"] == "extra_forbidden":
                while isinstance(value, Mapping) and value:
                    key, value = next(iter(value.items()))
                    name += f".{key}"
                problems.append(unknown(what, name, _names(section)))
            elif problem["type"] == "missing":
                problems.append(f"The {what} {name} is missing.")
            else:
                problems.append(f"Bad {what} {name}={value!r}: {problem['msg']}.")
        raise Refused("\n".join(problems)) from None


def _names(section: type[Section]) -> Iterator[str]:
    for name, field in section.model_fields.items():
        kinds = (field.annotation, *get_args(field.annotation))
        inner = next((kind for kind in kinds if isinstance(kind, type) and issubclass(kind, Section)), None)
        yield from [name] if inner is None else (f"{name}.{leaf}" for leaf in _names(inner))
