import pytest

from reviewhub.provider.file_tools import TOOLSET, has_file_tools


@pytest.mark.parametrize(
    ("default", "own", "reads"),
    [(None, None, True), (True, None, True), (False, None, False), (False, True, True)],
)
def test_a_tool_with_no_setting_of_its_own_follows_its_toolset(default, own, reads):
    toolset = {
        "type": TOOLSET,
        "default_config": {"enabled": default},
        "configs": [{"name": "bash", "enabled": False}, {"name": "read", "enabled": own}],
    }
    assert has_file_tools({"tools": [toolset]}, writing=False) is reads
