"""Simulated camera scenes: a preset as its model has it, or changed as a real one would differ."""

from pathlib import Path

import cv2
import mujoco
import numpy as np
import yaml
from scipy.spatial.transform import Rotation

from otil_ros.bags.writer import BagWriter
from otil_ros.robot.file import load_robot
from otil_ros.robot.layout import Layout
from otil_ros.robot.messages import set_time
from otil_ros.robot.signals.camera import COMPRESSED, IMAGE_TYPES, Camera
from otil_ros.robot.spec import Robot
from otil_ros.sim.env import SimEnv
from otil_ros.sim.operator import Attempt
from otil_ros.sim.scene import add_scene

SHIFT, TURN, DELAY = 0.03, np.radians(5), 0.1
REST = 0.4  # Seconds that a demo lasts after the operator is done.


def camera_robot(task: str, folder: Path, size: tuple[int, int], kind: str = COMPRESSED) -> Path:
    """A preset with the cameras of `push-camera` or `pick-camera` in place of its poses."""
    like = load_robot("push-camera" if task == "push" else "pick-camera").model_dump(mode="json")
    robot = load_robot(task).model_dump(exclude_none=True)
    images = [
        {"topic": s["topic"], "type": kind} for s in like["state"] if s["type"] in IMAGE_TYPES
    ]
    robot["state"] = [s for s in robot["state"] if s["joints"]] + images
    robot["sim"]["cameras"] = {k: c | {"size": size} for k, c in like["sim"]["cameras"].items()}
    return _saved(robot, folder / "plain.yaml")


def unseen(path: Path, seed: int, twin: bool = False) -> Path:
    """Other textures and light, shadows, a distractor, delay, and every camera out of place.

    With `twin`, the distractor has the colour of the first object.
    """
    rng, robot, folder = np.random.default_rng(seed), load_robot(path), path.parent
    assert robot.sim
    spec = mujoco.MjSpec.from_file(str(robot.sim.path))
    if robot.sim.scene:
        add_scene(spec, robot.sim.scene)
    loose = [b for b in spec.bodies if any(j.type == mujoco.mjtJoint.mjJNT_FREE for j in b.joints)]
    hue = rng.choice([0.0, 0.55, 0.62, 0.9])
    for at, body in enumerate(loose):
        for geom in body.geoms:
            _paint(spec, geom, _mottled(rng, _rgb(hue + 0.4 * at), 0.12, 6), folder)
    for geom in spec.geoms:
        if geom.type == mujoco.mjtGeom.mjGEOM_PLANE:
            wood = np.array([0.62, 0.52, 0.42]) + rng.uniform(-0.07, 0.07, 3)
            _paint(spec, geom, _mottled(rng, wood, 0.18, 40), folder)
    for light in spec.lights:
        light.active = False
    aim = np.array([*rng.uniform(-0.6, 0.6, 2), -1])
    tint = np.array([0.7, 0.65, 0.55]) * rng.uniform(0.8, 1.1)
    spec.worldbody.add_light(pos=-1.5 * aim, dir=aim, diffuse=tint, castshadow=True, cutoff=60)
    spec.visual.headlight.diffuse, spec.visual.headlight.ambient = [0.2] * 3, [0.25] * 3
    model = spec.compile()
    for camera in spec.cameras:
        camera.pos = camera.pos + SHIFT * _direction(rng)
        own = model.camera(camera.name).quat
        turned = Rotation.from_quat(own, scalar_first=True) * Rotation.from_rotvec(
            TURN * _direction(rng)
        )
        camera.alt.type, camera.quat = (
            mujoco.mjtOrientation.mjORIENTATION_QUAT,
            turned.as_quat(scalar_first=True),
        )

    size = float(loose[0].geoms[0].size[0]) if loose else 0.015
    stray = spec.worldbody.add_body(name="distractor", mocap=True, pos=[0, 0, size])
    ball = stray.add_geom(
        type=mujoco.mjtGeom.mjGEOM_SPHERE, size=[size] * 3, contype=0, conaffinity=0
    )
    ball.rgba = [*_rgb(hue if twin else hue + 0.2 if hue else 0.75), 1]
    spec.compile()
    (xml := folder / f"unseen{seed}.xml").write_text(spec.to_xml())

    changed = robot.model_dump(exclude_none=True)
    sim, (x, y) = changed["sim"], loose[0].pos[:2].tolist() if loose else (0.25, -0.1)
    sim |= {"model": str(xml), "scene": None}
    sim["start"] |= {
        "distractor.x": [x + 3 * size + 0.03, x + 3 * size + 0.08],
        "distractor.y": [y - 0.04, y + 0.16],
    }
    for camera in sim["cameras"].values():
        camera["delay"] = DELAY
    return _saved(changed, folder / f"unseen{seed}.yaml")


def _saved(robot: dict[str, object], path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(yaml.safe_dump(robot))
    return path


def _direction(rng: np.random.Generator) -> np.ndarray:
    return (vector := rng.standard_normal(3)) / np.linalg.norm(vector)


def _rgb(hue: float) -> np.ndarray:
    return cv2.cvtColor(np.float32([[[hue % 1 * 360, 0.75, 0.8]]]), cv2.COLOR_HSV2RGB)[0, 0]


def _mottled(rng: np.random.Generator, rgb: np.ndarray, depth: float, cells: int) -> np.ndarray:
    noise = rng.normal(0, depth, (cells, 3 * cells, 1)) + rng.normal(
        0, depth / 6, (cells, 3 * cells, 3)
    )
    grain = cv2.resize(noise, (256, 256), interpolation=cv2.INTER_CUBIC)
    return np.clip(255 * rgb * (1 + grain), 0, 255).astype(np.uint8)


def _paint(spec: mujoco.MjSpec, geom: mujoco.MjsGeom, image: np.ndarray, folder: Path) -> None:
    name, is_flat = f"paint{len(spec.textures)}", geom.type == mujoco.mjtGeom.mjGEOM_PLANE
    path = folder / f"{name}-{image.sum()}.png"
    cv2.imwrite(str(path), image[..., ::-1])
    kind = mujoco.mjtTexture.mjTEXTURE_2D if is_flat else mujoco.mjtTexture.mjTEXTURE_CUBE
    spec.add_texture(name=name, type=kind, file=str(path))
    material = spec.add_material(
        name=name, texuniform=is_flat, texrepeat=[3, 3] if is_flat else [1, 1], specular=0.1
    )
    material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = name
    geom.material, geom.rgba = name, [1, 1, 1, 1]


def record(robot: Robot, folder: Path, count: int, seed: int = 0) -> None:
    """Scripted demos as bags, with no ROS."""
    env = SimEnv(layout := Layout(robot))
    while count:
        env.reset(seed=(seed := seed + 1))
        attempt, messages, resting, info = Attempt(env, seed), [], 0, {}
        for step in range(robot.steps):
            now = 1000 + step / robot.rate
            for channel in layout.state:
                signal, message = channel.signal, channel.signal.kind.blank()
                if isinstance(signal, Camera):
                    message = signal.latest
                else:
                    signal.write(message, env.sampler.readings[channel.places], 0)
                set_time(message.header.stamp, now)
                messages.append((signal, now, signal.kind.encode(message)))
            if (resting := resting + attempt.operator.done) > REST * robot.rate:
                break
            info = env.step(attempt.act())[-1]
            for channel in layout.action:
                message = channel.signal.kind.blank()
                channel.signal.write(message, info["command"][channel.places - layout.sensed], 0)
                messages.append((channel.signal, now + 1e-3, channel.signal.kind.encode(message)))
        if info["is_success"]:
            writer, count = BagWriter(folder), count - 1
            for signal, time, data in messages:
                writer.add_topic(f"/{signal.spec.key}", signal.spec.type, signal.kind.definition)
                writer.write(f"/{signal.spec.key}", round(time * 1e9), data)
            writer.close()
