"""Imports every module once, which compiles the kernels and the bytecode of what is used."""

import importlib
import pkgutil
from contextlib import suppress

import otil_ros
from otil_ros.errors import OtilError
from otil_ros.rewards.kernels import load_kernels

for module in pkgutil.walk_packages(otil_ros.__path__, "otil_ros."):
    if not module.name.endswith("__main__"):
        with suppress(ImportError, OtilError):  # It belongs to an extra.
            importlib.import_module(module.name)
load_kernels()
