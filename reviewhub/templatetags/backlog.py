from math import ceil
from typing import Any

from django import template

from reviewhub.models import Scope
from reviewhub.queries.backlog import backlog_of

register = template.Library()


@register.inclusion_tag("parts/backlog.html")
def backlog_notice(scope: Scope) -> dict[str, Any]:
    backlog = backlog_of(scope)
    minutes = ceil(backlog.left.total_seconds() / 60) if backlog and backlog.left else 0
    return {"backlog": backlog, "hours": minutes // 60, "minutes": minutes % 60}
