"""Metadata lives here: a [project] table in pyproject.toml can make colcon skip executables."""

from glob import glob
from pathlib import Path

from setuptools import find_packages, setup

NAME = "otil_ros"
ROBOT = Path(__file__).resolve().parent / "requirements" / "robot.txt"
NODES = ["reward", "recorder", "bridge", "learner", "sim"]
MESSAGES = [
    "diagnostic-msgs",
    "geometry-msgs",
    "nav-msgs",
    "sensor-msgs",
    "std-msgs",
    "std-srvs",
    "trajectory-msgs",
]
# Later ones refuse Jazzy's NumPy 1.26 when imported, and do not tell pip.
PYARROW = ["pyarrow", "pyarrow<26; python_version < '3.13'"]

setup(
    name=NAME,
    version="0.1.0",
    description="Imitation learning for ROS 2 robots, with no reward to write",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    # otil_ros/config is a link to config/, so the presets are found with or without ROS.
    package_data={NAME: ["py.typed", "config/*", "report/*.html", "report/*.css", "report/*.js"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", glob("launch/*.xml")),
        (f"share/{NAME}/config", glob("config/*")),
    ],
    install_requires=[
        *(line for line in ROBOT.read_text().splitlines() if not line.startswith("#")),
        "av",
        "gymnasium>=1.0",
        "imageio",  # Gymnasium's MuJoCo tasks import it.
        "matplotlib>=3.7",
        "mink; python_version >= '3.11'",  # For Cartesian commands in simulation.
        "mujoco>=3.2",
        "onnx",
        "opencv-python-headless>=4.8",
        "tensorboard",
        "threadpoolctl",
        "torch>=2.4",
        "tqdm",
    ],
    extras_require={
        "ros": ["ros-rclpy[fastrtps]==9.1.2", *(f"ros-{name}==5.5.1" for name in MESSAGES)],
        "atari": ["ale-py"],
        "camera": ["huggingface-hub", "onnxruntime", "onnxscript", "timm>=1.0.16", "transformers"],
        "lerobot": PYARROW,
        "minari": ["minari[hdf5]>=0.5"],
        "test": [
            "pytest",
            "pytest-rerunfailures",
            "pytest-xdist",
            "hypothesis",
            "onnxruntime; python_version < '3.15'",
            *PYARROW,
            "stable-baselines3",
        ],
    },
    entry_points={
        "console_scripts": [
            f"otil = {NAME}.cli.main:main",
            *(f"{node}_node = {NAME}.nodes.{node}:main" for node in NODES),
        ]
    },
)
