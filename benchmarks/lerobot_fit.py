"""Trains one LeRobot policy for a given time. `lerobot_baselines.py` runs it in LeRobot's Python.

The policies, their losses and their processors are LeRobot's. The loop is ours, because
`lerobot-train` counts steps and not seconds. The samples are loaded once, before the clock starts.
"""

import argparse
import json
import math
import time
from pathlib import Path

import torch
from lerobot.datasets.factory import resolve_delta_timestamps
from lerobot.datasets.lerobot_dataset import LeRobotDataset, LeRobotDatasetMetadata
from lerobot.policies.factory import make_policy, make_policy_config, make_pre_post_processors

BATCH, WARM_UP = 32, 0.02
# LeRobot's defaults have 50 and 260 million weights, for cameras and a GPU.
SIZES = {
    "act": {
        "chunk_size": 20,
        "n_action_steps": 10,
        "dim_model": 128,
        "n_heads": 4,
        "dim_feedforward": 512,
        "n_encoder_layers": 2,
        "n_vae_encoder_layers": 1,
        "dropout": 0.0,  # It is slow on a CPU, where updates are what ACT is short of.
        "optimizer_lr": 5e-4,
    },
    "diffusion": {
        "horizon": 16,
        "n_action_steps": 8,
        "down_dims": (64, 128),
        "diffusion_step_embed_dim": 64,
        "noise_scheduler_type": "DDIM",
        "num_inference_steps": 10,
        "optimizer_lr": 1e-3,
    },
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=SIZES)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seconds", type=float, required=True)
    parser.add_argument("--clock", choices=["wall", "cpu"], required=True)
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--seed", type=int, required=True)
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    torch.set_flush_denormal(True)
    torch.manual_seed(args.seed)

    config = make_policy_config(args.kind, device="cpu", push_to_hub=False, **SIZES[args.kind])
    meta = LeRobotDatasetMetadata("local/pick", args.dataset)
    windows = resolve_delta_timestamps(config, meta)
    dataset = LeRobotDataset("local/pick", args.dataset, delta_timestamps=windows)
    policy = make_policy(config, meta).train()
    before, after = make_pre_post_processors(config, dataset_stats=meta.stats)
    samples = before(next(iter(torch.utils.data.DataLoader(dataset, len(dataset)))))
    samples = {key: value for key, value in samples.items() if torch.is_tensor(value)}
    preset = config.get_optimizer_preset()
    optimiser = preset.build(policy.get_optim_params())

    clock = time.monotonic if args.clock == "wall" else time.process_time
    began, wall, cpu, losses = clock(), time.monotonic(), time.process_time(), []
    while (done := (clock() - began) / args.seconds) < 1:
        for group in optimiser.param_groups:
            group["lr"] = preset.lr * min(done / WARM_UP, (1 + math.cos(math.pi * done)) / 2)
        rows = torch.randint(len(dataset), (BATCH,))
        loss, _ = policy({key: value[rows] for key, value in samples.items()})
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(policy.parameters(), preset.grad_clip_norm)
        optimiser.step()
        losses.append(loss.item())
    figures = {
        "wall_seconds": time.monotonic() - wall,
        "cpu_seconds": time.process_time() - cpu,
        "updates": len(losses),
        "loss": sum(losses[-100:]) / len(losses[-100:]),
        "weights": sum(each.numel() for each in policy.parameters()),
        "settings": SIZES[args.kind],
    }
    for part in (policy, before, after):
        part.save_pretrained(args.out)
    (args.out / "figures.json").write_text(json.dumps(figures))


if __name__ == "__main__":
    main()
