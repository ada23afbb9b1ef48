"""The keys that the pinned SDK declares. A test compares them with its models."""

from typing import NamedTuple


class Keys(NamedTuple):
    required: frozenset[str]
    optional: frozenset[str]


def _keys(required: str, optional: str = "") -> Keys:
    return Keys(frozenset(required.split()), frozenset(optional.split()))


PACKAGE_MANAGERS = ("apt", "cargo", "gem", "go", "npm", "pip")
_AGENT = "type id version name model tools mcp_servers skills execution_identity"

AGENT = _keys(
    f"{_AGENT} metadata created_at updated_at", "description system multiagent archived_at"
)
SESSION_AGENT = _keys(_AGENT, "description system multiagent")
SUB_AGENT = _keys(_AGENT, "description system")
MODEL = _keys("id", "effort speed inference_geo")
SESSION = _keys(
    "type id status agent environment_id resources vault_ids async_tools outcome_evaluations"
    " metadata stats usage created_at updated_at",
    "budget title archived_at deployment_id",
)
BUDGET = _keys("type max_list_cost")
MONEY = _keys("amount currency")
ENVIRONMENT = _keys(
    "type id name config metadata created_at updated_at", "description scope archived_at"
)
CLOUD = _keys("type networking packages")
LIMITED_NETWORK = _keys("type allowed_hosts allow_mcp_servers allow_package_managers")
PACKAGES = _keys(" ".join(PACKAGE_MANAGERS), "type")
