"""Files in an S3-compatible bucket. Importing this loads boto3."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import groupby
from pathlib import Path
from tempfile import SpooledTemporaryFile, TemporaryFile
from typing import IO
from urllib.parse import urlsplit

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from reviewhub.storage.files import PIECE_BYTES, Unavailable

# No stored file can have this name.
_PROBE = ".conditional-put"
_CONFIG = Config(
    # Some requests are made under a scope's lock, and an operation retries by itself.
    connect_timeout=3,
    read_timeout=10,
    retries={"mode": "standard", "total_max_attempts": 2},
    max_pool_connections=64,
    # Many stores lack the newer checksums, and every write is read back anyway.
    request_checksum_calculation="when_required",
    response_checksum_validation="when_required",
)


class Bucket:
    """What is left empty is found as boto3 finds it: AWS variables, a profile or a role."""

    def __init__(
        self, url: str, *, endpoint: str = "", region: str = "", key_id: str = "", secret: str = ""
    ) -> None:
        location = urlsplit(url)
        folder = location.path.strip("/")
        self._bucket, self._root = location.netloc, f"{folder}/" if folder else ""
        self._writes_once = False
        self._marks: set[str] = set()
        try:
            self.client = boto3.Session().client(
                "s3",
                endpoint_url=endpoint or None,
                region_name=region or None,
                aws_access_key_id=key_id or None,
                aws_secret_access_key=secret or None,
                config=_CONFIG,
            )
        except (BotoCoreError, ValueError) as error:
            raise Unavailable(f"The S3 settings cannot be used: {error}") from error

    def has_mark(self, name: str) -> bool:
        """Asked until it is found: unlike a volume, a bucket leaves no empty place behind."""
        if name not in self._marks:
            with suppress(FileNotFoundError):
                list(self.read(name))
                self._marks.add(name)
        return name in self._marks

    def create(self, name: str, pieces: Iterable[bytes]) -> None:
        self._require_conditional_put()
        with _reaching(), SpooledTemporaryFile(PIECE_BYTES) as body:
            for piece in pieces:
                body.write(piece)
            body.seek(0)
            self._put_if_absent(name, body)

    def read(self, name: str) -> Iterator[bytes]:
        with _reaching():
            reply = self.client.get_object(Bucket=self._bucket, Key=self._root + name)
            with closing(reply["Body"]) as body:
                yield from body.iter_chunks(PIECE_BYTES)

    @contextmanager
    def on_disk(self, name: str) -> Iterator[Path]:
        # The copy has no name, so a killed worker leaves nothing that an erasure would miss.
        with TemporaryFile() as copy:
            copy.writelines(self.read(name))
            copy.flush()
            yield Path(f"/proc/self/fd/{copy.fileno()}")

    def move(self, name: str, new_name: str) -> None:
        self.create(new_name, list(self.read(name)))
        with _reaching():
            self.client.delete_object(Bucket=self._bucket, Key=self._root + name)

    def names(self, prefix: str) -> Iterator[str]:
        keys = (key for key, _ in self._versions(prefix))
        return (key.removeprefix(self._root) for key, _ in groupby(keys))

    def erase(self, prefix: str) -> None:
        # Without its ID, a delete in a versioned bucket only hides the version.
        with _reaching():
            for key, version in list(self._versions(prefix)):
                self.client.delete_object(Bucket=self._bucket, Key=key, VersionId=version)

    def _versions(self, prefix: str) -> Iterator[tuple[str, str]]:
        """A bucket without versioning lists each object as one version, called null."""
        pages = self.client.get_paginator("list_object_versions")
        with _reaching():
            for page in pages.paginate(Bucket=self._bucket, Prefix=self._root + prefix):
                yield from sorted(
                    [(each["Key"], each["VersionId"]) for each in page.get("Versions", [])]
                    + [(each["Key"], each["VersionId"]) for each in page.get("DeleteMarkers", [])]
                )

    def _require_conditional_put(self) -> None:
        if self._writes_once:
            return
        with _reaching():
            if self._put_if_absent(_PROBE, b"1") and self._put_if_absent(_PROBE, b"2"):
                raise Unavailable(
                    "The S3 store ignores If-None-Match, so it could overwrite a file. "
                    "Nothing is written to it until it supports conditional put."
                )
        self._writes_once = True

    def _put_if_absent(self, name: str, body: bytes | IO[bytes]) -> bool:
        try:
            self.client.put_object(
                Bucket=self._bucket, Key=self._root + name, Body=body, IfNoneMatch="*"
            )
        except ClientError as error:
            if _code(error) != "PreconditionFailed":
                raise
            return False
        return True


def _code(error: ClientError) -> str:
    return error.response.get("Error", {}).get("Code", "")


@contextmanager
def _reaching() -> Iterator[None]:
    """The library's messages quote the key, which holds a hash, so only the kind is passed on."""
    try:
        yield
    except ClientError as error:
        # Not any 404: a missing bucket or a proxy's error page says nothing about the file.
        if _code(error) == "NoSuchKey":
            raise FileNotFoundError from None
        raise Unavailable(f"The S3 store answered {_code(error)}.") from None
    except (BotoCoreError, OSError) as error:
        raise Unavailable(f"The S3 store cannot be used ({type(error).__name__}).") from None
