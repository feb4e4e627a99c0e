"""Every verb prints what it always did. support/first_release/outputs.py says how to change that."""

import pytest

from support.first_release.outputs import COMMANDS, digests, lay_out, outputs, read_table

ROWS = read_table()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Has only what the table knows, so that files added to tests/data change nothing."""
    folder = tmp_path_factory.mktemp("data")
    lay_out(folder, [row["path"] for row in ROWS])
    return folder


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["path"])
def test_output_errors_and_status_are_the_same_to_the_byte(tree, folder, row):
    found = digests(outputs(tree.cli, folder, row["path"], row["before"]))
    assert [command.format(**row) for name, command in COMMANDS.items() if found[name] != row[name]] == []


def test_the_commands_give_results_and_not_refusals(tree, folder):
    found = outputs(tree.cli, folder, "h100/block-size", "h100/block-size")
    # No file in tests/data is a binary.
    assert [name for name, output in found.items() if not output.startswith(b"status 0\n")] == ["audit"]
