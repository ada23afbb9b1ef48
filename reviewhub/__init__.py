"""ReviewHub: code review for agent memory."""
