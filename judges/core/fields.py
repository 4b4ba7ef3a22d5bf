"""Types for the fields of a judge. The admin builds each kind's form from them."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field


def _as_text(value: Any) -> Any:
    """YAML reads an unquoted 42, true or {output} as something other than the text meant."""
    if isinstance(value, dict):
        raise ValueError("Text that starts with a brace or holds a colon needs quotes around it")
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float) else value


Text = Annotated[str, BeforeValidator(_as_text)]
Paragraph = Annotated[Text, Field(json_schema_extra={"rows": 2})]
LongText = Annotated[Text, Field(json_schema_extra={"rows": 6})]
OneLine = Annotated[Text, AfterValidator(lambda text: " ".join(text.split())), Field(min_length=1)]
Score = Annotated[float, Field(ge=0, le=1, allow_inf_nan=False)]


class Part(BaseModel):
    """A repeated group of fields, such as one band of a rubric."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)
