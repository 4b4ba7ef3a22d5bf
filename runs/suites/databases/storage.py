"""A Django storage inside Evalsite's own database, for hosts that share no disk."""

import tempfile
from typing import IO, Any

from django.core.files import File
from django.core.files.storage import Storage
from django.db import transaction
from django.db.models import Sum
from django.db.models.functions import Length
from django.utils.deconstruct import deconstructible

from runs.suites.models import Chunk

CHUNK_BYTES = 4 << 20


@deconstructible
class DatabaseStorage(Storage):
    def _save(self, name: str, content: "File[bytes]") -> str:
        with transaction.atomic():
            for number, data in enumerate(content.chunks(CHUNK_BYTES)):
                # Two people may store one file at once; its name is the hash of its content.
                chunk = Chunk(name=name, number=number, data=data)
                Chunk.objects.bulk_create([chunk], ignore_conflicts=True)
            Chunk.objects.get_or_create(name=name, number=0, defaults={"data": b""})
        return name

    def _open(self, name: str, mode: str = "rb") -> "File[Any]":
        chunks = list(Chunk.objects.filter(name=name).order_by("number").values_list("pk"))
        if not chunks:
            raise FileNotFoundError(name)
        copy: IO[bytes] = tempfile.TemporaryFile()  # noqa: SIM115 - the caller closes it
        for (pk,) in chunks:
            copy.write(Chunk.objects.get(pk=pk).data)
        copy.seek(0)
        return File(copy, name)

    def exists(self, name: str) -> bool:
        return Chunk.objects.filter(name=name).exists()

    def delete(self, name: str) -> None:
        Chunk.objects.filter(name=name).delete()

    def size(self, name: str) -> int:
        return int(Chunk.objects.filter(name=name).aggregate(n=Sum(Length("data")))["n"] or 0)
