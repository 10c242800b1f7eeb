"""A JSON column that holds a typed value."""

from functools import cached_property
from typing import Any, get_args

from pydantic import TypeAdapter
from sqlalchemy import JSON, Dialect, TypeDecorator
from sqlmodel import Field


class _Typed(TypeDecorator[Any]):
    impl = JSON
    cache_ok = True
    should_evaluate_none = True

    def __init__(self, kind: Any, lean: bool) -> None:
        super().__init__()
        self.kind, self.lean = kind, lean  # SQLAlchemy's cache of statements tells types apart by these
        self._is_optional = type(None) in get_args(kind)

    @cached_property
    def _adapter(self) -> TypeAdapter[Any]:
        return TypeAdapter(self.kind)

    def process_bind_param(self, value: Any, dialect: Dialect) -> Any:
        checked = self._adapter.validate_python(value)
        return self._adapter.dump_python(checked, mode="json", exclude_defaults=self.lean)

    def process_result_value(self, value: Any, dialect: Dialect) -> Any:
        return None if self._is_optional and not value else self._adapter.validate_python(value)

    def coerce_compared_value(self, op: Any, value: Any) -> Any:
        return self.impl_instance.coerce_compared_value(op, value)


def json_column(kind: Any, *, lean: bool = False, **options: Any) -> Any:
    """Replace its value whole, since an edit in place is not saved. `lean` leaves out defaults.

    Stored values must keep loading, so a new field needs a default. An optional one reads `{}` as None.
    """
    return Field(sa_type=_Typed(kind, lean), **options)
