"""The public names of the first release. Later versions may add to them, and may drop none."""

import json

from support.archives import DATA

FIRST = json.loads((DATA / "first-release" / "names.json").read_text())
