"""What a working agent's sessions are given beside the agent: environment, repository, vaults."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass

from reviewhub.provider.errors import Refused
from reviewhub.provider.shapes import Json

# Only such a variable is ever read, so that no other secret of the server can be named.
TOKEN_PREFIX = "REVIEWHUB_GITHUB_TOKEN"  # noqa: S105
TOKEN_VARIABLE = re.compile(rf"{TOKEN_PREFIX}(_[A-Z0-9_]{{1,60}})?")
REPOSITORY = re.compile(r"https://github\.com/[\w-]{1,39}/\w[\w.-]{0,99}", re.ASCII)


@dataclass(frozen=True)
class Setup:
    # Without one, the scope's sealed environment.
    environment_id: str = ""
    repository: str = ""
    branch: str = ""
    token_variable: str = ""
    vault_ids: Sequence[str] = ()

    def resources(self) -> list[Json]:
        """As a session reports them, so that they can be attested before there is one."""
        if not self.repository:
            return []
        resource: Json = {
            "type": "github_repository",
            "url": self.repository,
            "mount_path": f"/workspace/{self.repository.rpartition('/')[2]}",
        }
        if self.branch:
            resource["checkout"] = {"type": "branch", "name": self.branch}
        return [resource]

    def resources_with_token(self) -> list[Json]:
        if not self.token_variable:
            return self.resources()
        allowed = TOKEN_VARIABLE.fullmatch(self.token_variable)
        if not (token := allowed and os.environ.get(self.token_variable)):
            raise Refused(f"{self.token_variable} is not set in the server's environment")
        return [each | {"authorization_token": token} for each in self.resources()]
