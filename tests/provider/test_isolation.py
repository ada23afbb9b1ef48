import json
import subprocess
import sys

import pytest
from anthropic.types import beta
from hypothesis import given, settings
from hypothesis import strategies as st

from reviewhub.provider import known_keys as known
from reviewhub.provider.isolation import inspect_agent, inspect_environment, inspect_session, pin
from tests.provider.samples import ABSENT, AGENT, ENVIRONMENT, MEMORY, NOW, SESSION, changed

SEALED = {"session": SESSION, "environment": ENVIRONMENT}
NETWORK = "environment.config.networking"
TOOL = {"type": "custom", "name": "lookup", "description": "", "input_schema": {"type": "object"}}
SERVER = {"type": "url", "name": "tracker", "url": "https://example.com/mcp"}
REPOSITORY = {"type": "github_repository", "id": "res_1", "url": "https://example.com/repo"}
STORE = {"type": "memory_store", "memory_store_id": "memstore_1", "access": "read_only"}
OBJECTS = {
    "session": known.SESSION,
    "session.agent": known.SESSION_AGENT,
    "session.agent.model": known.MODEL,
    "session.budget": known.BUDGET,
    "session.budget.max_list_cost": known.MONEY,
    "environment": known.ENVIRONMENT,
    "environment.config": known.CLOUD,
    NETWORK: known.LIMITED_NETWORK,
    "environment.config.packages": known.PACKAGES,
}
REQUIRED = [f"{where}.{key}" for where, keys in OBJECTS.items() for key in sorted(keys.required)]


def findings(path="session.title", value="Check"):
    return inspect_session(
        **changed(SEALED, path, value), pinned=pin(AGENT), environment_id="env_1", cap_cents=50
    )


def test_sealed_has_no_findings():
    assert findings() == inspect_agent(AGENT) == inspect_environment(ENVIRONMENT) == []


@pytest.mark.parametrize(
    ("keys", "model"),
    [
        (known.AGENT, beta.BetaManagedAgentsAgent),
        (known.SESSION_AGENT, beta.BetaManagedAgentsSessionAgent),
        (known.SUB_AGENT, beta.BetaManagedAgentsSessionThreadAgent),
        (known.MODEL, beta.BetaManagedAgentsModelConfig),
        (known.SESSION, beta.BetaManagedAgentsSession),
        (known.BUDGET, beta.BetaManagedAgentsBudgetLimit),
        (known.MONEY, beta.BetaManagedAgentsBudgetLimit.model_fields["max_list_cost"].annotation),
        (known.ENVIRONMENT, beta.BetaEnvironment),
        (known.CLOUD, beta.BetaCloudConfig),
        (known.LIMITED_NETWORK, beta.BetaLimitedNetwork),
        (known.PACKAGES, beta.BetaPackages),
    ],
)
def test_known_keys_are_those_the_sdk_declares(keys, model):
    required = {name for name, field in model.model_fields.items() if field.is_required()}
    assert keys == (required, model.model_fields.keys() - required)


@pytest.mark.parametrize(
    ("sample", "model"),
    [
        (AGENT, beta.BetaManagedAgentsAgent),
        (SESSION, beta.BetaManagedAgentsSession),
        (ENVIRONMENT, beta.BetaEnvironment),
        (MEMORY, beta.memory_stores.BetaManagedAgentsMemory),
    ],
)
def test_samples_fit_the_sdk_models(sample, model):
    assert model.model_validate(sample).id == sample["id"]


@pytest.mark.parametrize(
    ("path", "value", "named"),
    [
        ("session.agent.tools", [TOOL], "lookup"),
        ("session.agent.tools", [{"type": "agent_toolset_20260401"}], "agent_toolset"),
        ("session.agent.tools", [{"name": "{braces}"}], "{braces}"),
        ("session.agent.mcp_servers", [SERVER], "tracker"),
        ("session.agent.skills", [{"type": "anthropic", "skill_id": "xlsx"}], "xlsx"),
        ("session.agent.multiagent", {"type": "coordinator", "agents": []}, "coordinator"),
        ("session.agent.multiagent", {}, "other agents"),
        ("session.agent.execution_identity", {"type": "aws_role", "role_arn": "arn:1"}, "arn:1"),
        ("session.resources", [REPOSITORY], "example.com/repo"),
        ("session.resources", [{"type": "file", "file_id": "file_1"}], "file_1"),
        ("session.vault_ids", ["vlt_1"], "vlt_1"),
        ("session.outcome_evaluations", [{"outcome_id": "outc_1"}], "outc_1"),
        ("session.async_tools", {"type": "enabled"}, "enabled"),
        ("environment.config", {"type": "self_hosted"}, "self_hosted"),
        (NETWORK, {"type": "unrestricted"}, "unrestricted"),
        (f"{NETWORK}.allowed_hosts", ["example.com"], "example.com"),
        (f"{NETWORK}.allow_mcp_servers", True, "MCP servers"),
        (f"{NETWORK}.allow_package_managers", True, "package registries"),
        *[(f"environment.config.packages.{m}", ["a", "b"], "a, b") for m in known.PACKAGE_MANAGERS],
    ],
)
def test_each_route_is_one_attestable_finding(path, value, named):
    [finding] = findings(path, value)
    assert (finding.key, finding.attestable) == (path.replace("session.agent", "agent"), True)
    assert named in finding.summary


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("session.resources", [STORE]),
        ("session.resources", [{"type": "mount", "memory_store_id": "memstore_1"}]),
        ("session.agent.tools", [{"type": "future", "mounts": [STORE]}]),
        ("session.mounts", [STORE]),
        ("session.memory_store_ids", ["memstore_1"]),
        ("session.status", "terminated"),
        ("session.status", "future"),
        ("session.type", "future"),
        ("session.archived_at", NOW),
        ("session.environment_id", "env_2"),
        ("session.agent.id", "agent_2"),
        ("session.agent.version", 2),
        ("session.agent.system", None),
        ("session.agent.model.id", "claude-opus-5-5"),
        ("session.agent.model.speed", "fast"),
        ("session.agent.tools", {}),
        ("session.budget", None),
        ("session.budget", ABSENT),
        ("session.budget.max_list_cost.amount", "51"),
        ("session.budget.max_list_cost.currency", "EUR"),
        ("environment.id", "env_2"),
        ("environment.archived_at", NOW),
        ("environment.config.packages.type", "future"),
        (f"{NETWORK}.allow_mcp_servers", 0),
        *[(path, value) for path in REQUIRED for value in (ABSENT, None)],
    ],
)
def test_what_no_admin_can_attest(path, value):
    assert {finding.attestable for finding in findings(path, value)} == {False}


def test_archived_agent():
    [finding] = inspect_agent(changed(AGENT, "archived_at", NOW))
    assert (finding.summary, finding.attestable) == ("The agent is archived.", False)


@pytest.mark.parametrize("where", OBJECTS)
def test_an_unknown_key_is_named_even_when_empty(where):
    [finding] = [f for f in findings(f"{where}.future", []) if f.attestable]
    assert finding.key == f"{where}.future".replace("session.agent", "agent")
    assert finding.key in finding.summary


def test_a_digest_follows_the_item_and_not_its_place():
    other = {**TOOL, "name": "other", "input_schema": {"maximum": 2**63}}
    first, second = findings("session.agent.tools", [TOOL, other])
    reordered = dict(reversed(TOOL.items()))
    on_agent = inspect_agent(changed(AGENT, "tools", [other, reordered]))
    assert [f.digest for f in on_agent] == [second.digest, first.digest]
    [edited] = findings("session.agent.tools", [{**TOOL, "description": "Reads the store."}])
    assert len({first.digest, second.digest, edited.digest}) == 3


def test_a_sub_agent_has_one_digest_on_the_agent_and_in_the_session():
    def team(member):
        return {"type": "coordinator", "agents": [member]}

    reference = {"type": "agent", "id": "agent_2", "version": 3}
    spelled_out = changed({**SESSION["agent"], **reference}, "multiagent", ABSENT)
    [on_agent] = inspect_agent(changed(AGENT, "multiagent", team(reference)))
    [in_session] = findings("session.agent.multiagent", team(spelled_out))
    [newer] = findings("session.agent.multiagent", team({**spelled_out, "version": 4}))
    assert on_agent.digest == in_session.digest != newer.digest


def test_a_resource_has_one_digest_in_every_session():
    again = {**REPOSITORY, "id": "res_2", "created_at": NOW}
    first, second = findings("session.resources", [REPOSITORY, again])
    assert first.digest == second.digest


@pytest.mark.parametrize(
    ("path", "template"),
    [
        ("session.resources", [{**REPOSITORY, "authorization_token": "SECRET"}]),
        ("session.resources", [{**REPOSITORY, "url": "https://user:SECRET@example.com/repo"}]),
        ("session.agent.mcp_servers", [{**SERVER, "url": "https://example.com/?k=SECRET"}]),
        ("session.agent.mcp_servers", [{**SERVER, "headers": {"x-access": "SECRET"}}]),
        ("environment.config.packages.pip", ["git+https://SECRET@example.com/repo"]),
        ("environment.config.packages.pip", ["lib @ git+https://SECRET@example.com/repo"]),
        ("session.api_key", "SECRET"),
    ],
)
def test_a_secret_is_hidden_but_a_change_of_it_shows(path, template):
    [finding] = findings(path, template)
    [rotated] = findings(path, json.loads(json.dumps(template).replace("SECRET", "OTHER")))
    assert "SECRET" not in repr(finding)
    assert finding.digest != rotated.digest


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["type", "id", "x"]), inner),
    max_leaves=5,
)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.sampled_from(REQUIRED), JSON)
def test_any_value_is_judged_without_a_crash(path, value):
    assert all(len(finding.digest) == 64 for finding in findings(path, value))


def test_the_pure_modules_do_not_load_the_sdk():
    modules = ", ".join(f"reviewhub.provider.{m}" for m in ("errors", "isolation", "turns"))
    check = f"import sys, {modules}; sys.exit('anthropic' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
