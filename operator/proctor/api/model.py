"""The base of every model: immutable, and camelCase on the wire."""

import hashlib
from dataclasses import asdict, dataclass
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, GetJsonSchemaHandler
from pydantic.alias_generators import to_camel

type Json = dict[str, Any]

Digest = Annotated[str, Field(pattern=r"^sha256:[0-9a-f]{64}$", max_length=71)]


def digest_of(content: bytes | str) -> str:
    return f"sha256:{hashlib.sha256(content.encode() if isinstance(content, str) else content).hexdigest()}"


@dataclass(frozen=True)
class checked:
    """A rule in CEL, for what a schema cannot say. The API server applies it."""

    rule: str
    message: str

    def __get_pydantic_json_schema__(self, schema: Any, handler: GetJsonSchemaHandler) -> Json:
        found = dict(handler(schema))
        return found | {"x-kubernetes-validations": [*found.get("x-kubernetes-validations", []), asdict(self)]}


class Model(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        use_attribute_docstrings=True,
        defer_build=True,  # each part starts faster, as it uses only some models
    )

    def to_json(self) -> Json:
        return self.model_dump(mode="json", exclude_none=True)
