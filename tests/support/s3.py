"""A real S3 server on loopback: MinIO, found on PATH."""

import os
import secrets
import shutil
import socket
import subprocess
import time
from contextlib import closing, suppress
from http.client import HTTPConnection

import pytest

from reviewhub.actions.places import mark_places
from reviewhub.storage.bucket import Bucket

KEY_ID, SECRET = "tests", "tests-only-secret"


class Place:
    """An empty bucket, and a client that looks at it without going through the product."""

    def __init__(self, endpoint, *, versioned):
        self.name = f"test-{secrets.token_hex(6)}"
        self.url = f"s3://{self.name}/reviewhub"
        self.access = {
            "endpoint": endpoint,
            "region": "us-east-1",
            "key_id": KEY_ID,
            "secret": SECRET,
        }
        self.client = self.backend().client
        self.client.create_bucket(Bucket=self.name)
        if versioned:
            self.client.put_bucket_versioning(
                Bucket=self.name, VersioningConfiguration={"Status": "Enabled"}
            )

    def backend(self, **changes):
        return Bucket(self.url, **self.access | changes)

    def overwrite(self, name, data):
        self.client.put_object(Bucket=self.name, Key=f"reviewhub/{name}", Body=data)

    def everything(self):
        """Each key, and the bytes of each of its versions."""
        listed = self.client.list_object_versions(Bucket=self.name)
        assert not listed["IsTruncated"]
        found = [marker["Key"].encode() for marker in listed.get("DeleteMarkers", [])]
        for each in listed.get("Versions", []):
            version = {"Bucket": self.name, "Key": each["Key"], "VersionId": each["VersionId"]}
            found += [each["Key"].encode(), self.client.get_object(**version)["Body"].read()]
        return b"\n".join(found)


def _is_ready(port):
    with suppress(OSError), closing(HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
        connection.request("GET", "/minio/health/cluster")
        return connection.getresponse().status == 200
    return False


@pytest.fixture(scope="session")
def s3_endpoint(tmp_path_factory):
    program = shutil.which("minio")
    if not program:
        pytest.skip("minio is not on PATH")
    folder = tmp_path_factory.mktemp("minio")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "MINIO_ROOT_USER": KEY_ID,
        "MINIO_ROOT_PASSWORD": SECRET,
        "MINIO_BROWSER": "off",
        "MINIO_UPDATE": "off",
    }
    command = [program, "server", "--quiet", "--address", f"127.0.0.1:{port}", folder / "data"]
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as server:
        try:
            deadline = time.monotonic() + 120
            while not _is_ready(port):
                assert server.poll() is None, "minio stopped"
                assert time.monotonic() < deadline, "minio did not become ready"
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


@pytest.fixture
def closed_port():
    """Reserved, so that nothing else can start to answer on it."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


@pytest.fixture
def s3(s3_endpoint, settings):
    """The installation's files are in a new, versioned bucket."""
    place = Place(s3_endpoint, versioned=True)
    settings.FILES, settings.S3 = place.url, place.access
    mark_places()
    return place
