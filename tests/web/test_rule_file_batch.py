"""A real rule file through the batch page."""

import html
import re

import pytest

from reviewhub.actions.proposals import propose_rules
from reviewhub.models import Record
from tests.support.changes import open_proposals
from tests.support.world import client_of


@pytest.mark.parametrize("name", ["graphiti-claude-md.r1.txt", "agentsmd-agents-md.txt"])
def test_every_rule_of_a_real_file_can_be_ticked(world, shared, name):
    source = world.add_source((shared / "samples" / name).read_text("utf-8"))
    rules = propose_rules(world.contributor, source_id=source.id).created
    client, url = client_of(world.reviewer), f"/review/batch/{world.scope.id}/"
    boxes = re.findall(r'name="candidate" value="([^"]+)"', client.get(url).text)
    assert client.post(url, {"candidate": [html.unescape(b) for b in boxes]}).status_code == 302
    assert not open_proposals()
    assert Record.objects.exclude(head=None).count() == len(rules) > 10
