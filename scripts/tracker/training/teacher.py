"""The layers of MobileNetV3-Small down to a stride of 16, from timm's weights."""

from pathlib import Path

import torch
from safetensors.torch import load_file
from torch.nn import functional

REPOSITORY = "timm/mobilenetv3_small_100.lamb_in1k"
WIDTH = 48
BLOCKS = {"1.0": 2, "1.1": 1, "2.0": 2, "2.1": 1, "2.2": 1, "3.0": 1, "3.1": 1}  # and their strides
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # of ImageNet's red, green and blue


class Teacher:
    def __init__(self, path: Path) -> None:
        self._weights = weights = load_file(path)
        for name in [each.removesuffix(".running_var") for each in weights if each.endswith(".running_var")]:
            gain = weights[f"{name}.weight"] / (weights[f"{name}.running_var"] + 1e-5).sqrt()
            weights[f"{name}.bias"] = weights[f"{name}.bias"] - gain * weights[f"{name}.running_mean"]
            weights[f"{name}.weight"] = gain[:, None, None, None]

    @torch.no_grad()
    def __call__(self, windows: torch.Tensor) -> torch.Tensor:
        """Features of blue, green and red planes from 0 to 255."""
        mean, deviation = torch.tensor([MEAN, DEVIATION])[..., None, None]
        x = ((windows.flip(1) / 255 - mean) / deviation).contiguous(memory_format=torch.channels_last)
        x = functional.hardswish(self._convolve(x, "conv_stem", "bn1", 2))
        x = self._convolve(x, "blocks.0.0.conv_dw", "blocks.0.0.bn1", 2).relu_()
        x = self._convolve(self._excite(x, "blocks.0.0"), "blocks.0.0.conv_pw", "blocks.0.0.bn2")
        for block, stride in BLOCKS.items():
            name, is_early = f"blocks.{block}", block < "2"
            activate = functional.relu if is_early else functional.hardswish
            y = activate(self._convolve(x, f"{name}.conv_pw", f"{name}.bn1"), True)
            y = activate(self._convolve(y, f"{name}.conv_dw", f"{name}.bn2", stride), True)
            y = self._convolve(y if is_early else self._excite(y, name), f"{name}.conv_pwl", f"{name}.bn3")
            x = x + y if x.shape == y.shape else y
        return x

    def _convolve(self, x: torch.Tensor, name: str, norm: str, stride: int = 1) -> torch.Tensor:
        weights = self._weights
        kernel = weights[f"{name}.weight"] * weights[f"{norm}.weight"]
        groups = x.shape[1] // kernel.shape[1]
        return functional.conv2d(x, kernel, weights[f"{norm}.bias"], stride, kernel.shape[2] // 2, 1, groups)

    def _excite(self, x: torch.Tensor, block: str) -> torch.Tensor:
        def layer(values: torch.Tensor, name: str) -> torch.Tensor:
            kernel, bias = (self._weights[f"{block}.se.{name}.{each}"] for each in ("weight", "bias"))
            return functional.linear(values, kernel.flatten(1), bias)

        gates = functional.hardsigmoid(layer(layer(x.mean((2, 3)), "conv_reduce").relu(), "conv_expand"))
        return x * gates[..., None, None]
