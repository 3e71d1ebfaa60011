"""Script entry: ``python -I -S static_index/__main__.py REQUEST.json``."""

import gc
import json
import os
import sys
import warnings
from pathlib import Path


def main() -> None:
    """Index the files that the request names, and write the testimony."""
    # Last, so that nothing installed beside this package can shadow the standard library.
    sys.path.append(str(Path(__file__).parent.parent))
    from static_index.linking import link
    from static_index.summaries import summarise_files

    gc.disable()  # syntax trees hold no cycles
    warnings.simplefilter("ignore")
    request = json.loads(Path(sys.argv[1]).read_bytes())
    root, cache = Path(request["root"]), Path(request["cache"])
    summaries = summarise_files(root, request["modules"], cache, request.get("idle_core", ""))
    Path(request["result"]).write_text(
        json.dumps(link(summaries), check_circular=False), encoding="utf-8"
    )
    os._exit(0)  # sooner than freeing each object


if __name__ == "__main__":
    main()
