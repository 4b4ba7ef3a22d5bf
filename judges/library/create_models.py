"""The migration operation with which a new database makes an app's tables."""

from django.db.backends.base.schema import BaseDatabaseSchemaEditor as SchemaEditor
from django.db.migrations import CreateModel
from django.db.migrations.operations.base import Operation
from django.db.migrations.state import ProjectState


class CreateModels(Operation):
    """Operations that create models and add to those models, applied as one.

    Given them one by one, Django builds every related model's class again after each, which
    doubles the time of a first command.
    """

    def __init__(self, *operations: Operation) -> None:
        self._operations = operations
        self._creations = [each for each in operations if isinstance(each, CreateModel)]

    def state_forwards(self, app_label: str, state: ProjectState) -> None:
        # The classes are a cached property, which is built again when it is next read.
        vars(state).pop("apps", None)
        for operation in self._operations:
            operation.state_forwards(app_label, state)

    def database_forwards(
        self, app_label: str, editor: SchemaEditor, before: ProjectState, after: ProjectState
    ) -> None:
        """Each table is made as it finally is, so what was added to it needs no step."""
        for creation in self._creations:
            creation.database_forwards(app_label, editor, before, after)

    def database_backwards(
        self, app_label: str, editor: SchemaEditor, before: ProjectState, after: ProjectState
    ) -> None:
        for creation in reversed(self._creations):
            creation.database_backwards(app_label, editor, before, after)

    def describe(self) -> str:
        return f"Create models {', '.join(each.name for each in self._creations)}"
