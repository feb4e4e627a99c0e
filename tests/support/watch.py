"""Reads `report --watch` while it follows a folder."""

import re
import subprocess
from contextlib import ExitStack
from pathlib import Path

from support.metrics import eventually
from support.tree import Tree


class Folder(ExitStack):
    """A folder of recordings. What was started on it is killed at its end."""

    def __init__(self, tree: Tree, folder: Path):
        super().__init__()
        self.tree = tree
        self.folder = folder

    def spawn(self, command, **options) -> subprocess.Popen:
        process = self.enter_context(subprocess.Popen(command, **options))
        self.callback(process.kill)
        return process


class Watch:
    def __init__(self, stage: Folder, *arguments):
        self._file = stage.folder.parent / "shown.txt"
        with self._file.open("w") as shown:
            self.process = stage.spawn(
                [stage.tree.cli, "report", "--watch", stage.folder, *arguments], stdout=shown
            )
        self._seen = 0

    @property
    def text(self):
        """With single spaces between columns."""
        return re.sub(r"(?m)^ ", "", re.sub(" +", " ", self._file.read_text()))

    def shows(self, pattern, meanwhile=lambda: None):
        """After whatever was waited for last."""
        found = eventually(lambda: (meanwhile(), re.compile(pattern).search(self.text, self._seen))[1])
        self._seen = found.end()
        return found
