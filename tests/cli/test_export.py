from click.testing import CliRunner

from reviewhub.cli.main import main
from reviewhub.models import JournalHead
from tests.support.world import actions


def export(out):
    return CliRunner().invoke(main, ["export", "--scope", "handbook", "--out", str(out)])


def test_an_export_replaces_no_file_and_a_failed_one_leaves_none(world, tmp_path):
    world.stored()
    out = tmp_path / "evidence.zip"
    assert export(out).exit_code == 0
    first, before = out.read_bytes(), actions()
    again = export(out)
    assert (again.exit_code, "replaces nothing" in again.output) == (1, True)
    assert (out.read_bytes(), actions()) == (first, before)

    JournalHead.objects.update(peaks=b"")
    assert "does not extend" in export(tmp_path / "failed.zip").output
    assert not (tmp_path / "failed.zip").exists()
