"""Finds the files that a run names, after its project has been moved or copied."""

import os
from pathlib import Path


def locate(name: str, was: str | None, folder: Path) -> str:
    """Where the file `name` is, for a run that was in the folder `was` and is now in `folder`.

    A file that came along with the run is preferred to the one that stayed, so that a copy of a
    project uses its own. If it is nowhere, the name stays, for the error to show.
    """
    path, folder = Path(name), folder.resolve()
    likely = [Path(os.path.normpath(folder / os.path.relpath(path, was))), path] if was else [path]
    # Older runs do not say where they were, and a project may have been rearranged.
    tails = [Path(*path.parts[at:]) for at in range(1, len(path.parts))]
    likely += [above / tail for tail in tails for above in (folder, *folder.parents)]
    return str(next(filter(os.path.exists, likely), path))
