"""The `gazeedge` command, on the soak's wall clock."""

import sys
from pathlib import Path

from tools.soak import wall

if __name__ == "__main__":
    wall.follow(Path(sys.argv.pop(1)))
    from gazeedge.cli import main

    main()
