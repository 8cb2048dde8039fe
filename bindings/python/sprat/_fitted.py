"""What the savers of all libraries' fitted objects share."""

from typing import Any

from sprat._errors import ModelError

NOTE = "sprat_estimator"


def is_a(estimator: Any, *names: str) -> bool:
    return any(kind.__name__ in names for kind in type(estimator).__mro__)


def unfitted(estimator: Any) -> ModelError:
    return ModelError(f"the {type(estimator).__name__} has not been fitted")


def labels(classes: Any) -> list[Any]:
    """Classes or categories as JSON can hold them."""
    items = [item.item() if hasattr(item, "item") else item for item in classes]
    return [item if isinstance(item, str | int | float) else str(item) for item in items]
