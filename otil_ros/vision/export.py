"""Cuts a pretrained network down to its first stages, and writes them as ONNX."""

import json
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import hf_hub_download

from otil_ros.errors import OtilError
from otil_ros.vision.backbone import SIDE

STAGES, LAYERS = 3, 2  # Kept of a timm model, and of a transformer. Later ones lose the outline.


class _Trunk(torch.nn.Module):
    """Pixels from 0 to 1 in, and a feature map of two by two out."""

    def __init__(self, name: str) -> None:
        super().__init__()
        is_folder = Path(name).is_dir()
        path = Path(name, "config.json") if is_folder else hf_hub_download(name, "config.json")
        self.is_timm = "architecture" in json.loads(Path(path).read_bytes())
        self.network: Any
        if self.is_timm:
            import timm

            source = f"local-dir:{name}" if is_folder else f"hf-hub:{name}"
            self.network = timm.create_model(
                source, pretrained=True, features_only=True, out_indices=[STAGES - 1]
            )
        else:
            from transformers import AutoBackbone

            self.network = AutoBackbone.from_pretrained(name, out_indices=[LAYERS])
        self.mean = torch.tensor([0.485, 0.456, 0.406])[:, None, None]  # ImageNet's.
        self.deviation = torch.tensor([0.229, 0.224, 0.225])[:, None, None]

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        found = self.network((pixels - self.mean) / self.deviation)
        features = (found if self.is_timm else found.feature_maps)[-1]
        side = features.shape[-1]
        return torch.nn.functional.avg_pool2d(features, (side + 1) // 2, max(side // 2, 1))


def export(name: str) -> bytes:
    """`name` is a folder or the hub's name for a model of `timm` or of `transformers`."""
    try:
        trunk = _Trunk(name).eval()
        example = (torch.zeros(1, 3, SIDE, SIDE),)
        with torch.no_grad():
            trunk(*example)
    except (OSError, ValueError, RuntimeError, AssertionError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise OtilError(f"the backbone {name} cannot be used: {cause}") from error
    program: Any = torch.onnx.export(trunk, example, input_names=["pixels"], verbose=False)
    model = program.model_proto
    for node in model.graph.node:
        del node.metadata_props[:]  # Stack traces, with the paths of this computer.
    return bytes(model.SerializeToString())
