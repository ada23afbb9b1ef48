from reviewhub.jobs.audit import run_audit


def audit_problems(**checkpoints):
    return run_audit(checkpoints).problems


def assert_audit_passes():
    """The journal verifies, and the tables hold what it says."""
    problems = audit_problems()
    assert not problems, "\n".join(problems)
