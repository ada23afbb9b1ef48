"""Where a stored file lies on the default volume, for tests that damage it."""

from reviewhub.queries.installation import files, snapshot_folder
from reviewhub.storage.files import address


def snapshot_path(revision):
    return files().backend.place.root / address(snapshot_folder(revision.scope_id), revision.sha256)
