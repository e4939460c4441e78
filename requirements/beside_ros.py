"""Prints what pip installs beside a sourced ROS 2: the pins, if they are for this Python."""

import sys

import numpy

# ROS's messages were built against its numpy, so that one stays if it is new enough.
print(f"numpy=={max(numpy.__version__, '1.26.4', key=numpy.lib.NumpyVersion)}")
is_pinned = sys.argv[1] == f"{sys.version_info.major}.{sys.version_info.minor}"
print("-r requirements/base.txt" if is_pinned else "mypy ruff types-pyyaml types-tqdm")
