"""Runs a LeRobot policy for `lerobot_player`, in a Python that has LeRobot and need not have us.

Usage: python lerobot_worker.py SOCKET_DESCRIPTOR CHECKPOINT TASK

A request is an observation as safetensors, and its answer is the action. One that has `reset` first
clears the policy's queues. An answer that starts with `ERROR` is the last.
"""

import json
import os
import sys
from multiprocessing.connection import Connection
from pathlib import Path

ERROR = "error: "


def serve(connection: Connection, checkpoint: str, task: str) -> None:
    import draccus
    import torch
    from lerobot.configs.policies import PreTrainedConfig
    from lerobot.policies.factory import get_policy_class, make_pre_post_processors
    from lerobot.policies.utils import prepare_observation_for_inference
    from safetensors.numpy import load, save

    # `PreTrainedConfig.from_pretrained` goes through argparse, in a way that Python 3.14 refuses.
    keys = json.loads(Path(checkpoint, "config.json").read_bytes())
    keys.pop("trust_remote_code", None)  # A checkpoint may not allow itself to run code.
    if "pretrained_backbone_weights" in keys:
        keys["pretrained_backbone_weights"] = None  # The checkpoint has them: download nothing.
    config = draccus.decode(PreTrainedConfig, keys)  # This picks a device that exists.
    policy = get_policy_class(config.type).from_pretrained(checkpoint, config=config).eval()
    before, after = make_pre_post_processors(
        config, checkpoint, preprocessor_overrides={"device_processor": {"device": config.device}}
    )
    device = torch.device(config.device)
    torch.manual_seed(0)
    while True:
        observation = load(connection.recv_bytes())
        if observation.pop("reset", None) is not None:
            for part in (policy, before, after):
                part.reset()
        with torch.inference_mode():
            batch = before(prepare_observation_for_inference(observation, device, task))
            action = after(policy.select_action(batch))
        connection.send_bytes(save({"action": action[0].double().cpu().numpy()}))


def main() -> None:
    os.setpgrp()  # Ctrl-C is the player's. In a session of its own, `nice` would count for nothing.
    os.nice(5)  # Torch takes every core, and the control tick comes first.
    with Connection(int(sys.argv[1])) as connection:
        try:
            serve(connection, *sys.argv[2:])
        except (EOFError, ConnectionError):  # The player has gone.
            pass
        except Exception as error:
            connection.send_bytes(f"{ERROR}{type(error).__name__}: {error}".encode())


if __name__ == "__main__":
    main()
