"""Programs that wait for the GPU. Others on the card would blur their idle time."""

from support.gpu.troubles.trouble import Cure, Trouble, line_of


def _stall(scene, waits_at, cure):
    site = line_of("stalls.py", waits_at)
    return Trouble(
        name=scene, line=f"stalls.py {scene}", id="host-wait", site=site, cures=(cure,), whole_card=True
    )


STALLS = [
    _stall("logged-loss", "# Logged.", Cure("on-gpu", "keep that on the GPU")),
    _stall("listed-weights", "# From a list.", Cure("pinned", "non_blocking=True")),
    Trouble(
        name="waiting-loop",
        line="cures waiting-loop",
        modules=(),
        id="host-wait",
        site=line_of("cures/launches.cu", "// In each round."),
        cures=(Cure("prepared-first", "before this wait"), Cure("seldom", "every so many rounds")),
        whole_card=True,
    ),
]
