"""Where things are. The sandbox gives its part in the environment."""

import os
from pathlib import Path

SUITE = Path(__file__).parents[1]
SOURCE = SUITE.parents[2]
CHART = SOURCE / "charts/fairlead"
PROGRAM = SOURCE / "build/bin/fairlead"


def cache() -> Path:
    """What hack/test-node.sh has fetched and built."""
    if "FAIRLEAD_NODE_CACHE" not in os.environ:
        raise RuntimeError("these cases run only in the sandbox of `make test-node`")
    return Path(os.environ["FAIRLEAD_NODE_CACHE"])


def state() -> Path:
    """A folder that goes with the sandbox."""
    return cache() / "state"


def node_address() -> str:
    return os.environ["FAIRLEAD_NODE_ADDRESS"]
