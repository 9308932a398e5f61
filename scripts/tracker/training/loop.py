"""The training loop."""

import time
from collections import Counter
from pathlib import Path

import torch

from tracker.training.scenes import SIDE, VIEWS, Scenes
from tracker.training.student import Student, descriptor_loss, imitation_loss, tracking_losses
from tracker.training.teacher import Teacher

BATCH = 24  # scenes
WEIGHTS = {"centre": 1.5, "sides": 14.0, "errors": 0.15, "descriptor": 0.2, "imitation": 1.0}
LAYER_RATE, OTHER_RATE = 0.02, 6e-3
REPORT_EVERY = 200  # steps


def relit(windows: torch.Tensor, noise: torch.Tensor) -> torch.Tensor:
    """Scenes in other colours and light, some of them grey, as planes with a sensor's noise."""
    scenes = len(windows)
    saturation = (0.35 * torch.randn(scenes, 1, 1, 1) - 0.25).exp() * (torch.rand(scenes, 1, 1, 1) > 0.12)
    order = torch.eye(3)[torch.rand(scenes, 1, 3).add(0.7 * torch.arange(3)).argsort(-1)]
    change = torch.tensor([0.25, 0.05, 0.05])[:, None, None]  # the first view's light differs most
    balance = 1 + 0.25 * change * torch.randn(scenes, VIEWS, 1, 3) * (saturation > 0)
    gain = (0.35 * torch.randn(scenes, 1, 1, 1) + change * torch.randn(scenes, VIEWS, 1, 1)).exp()
    mixing = (1 / 3 + saturation * (order - 1 / 3)) * balance * gain
    haze = (1 - gain).clamp(min=0) * 160 * torch.rand(scenes, 1, 1, 1)
    lit = windows.flatten(2, 3).float() @ mixing
    start = int(torch.randint(len(noise) - lit.numel(), ()))
    lit.addcmul_(noise[start : start + lit.numel()].view_as(lit), 5 * torch.rand(scenes, 1, 1, 1) ** 2)
    return lit.add_(haze).clamp_(0, 255).view(-1, SIDE, SIDE, 3).permute(0, 3, 1, 2)


def train(scenes: Scenes, teacher: Teacher | None, steps: int, checkpoint: Path) -> Student:
    """Goes on from the checkpoint, if there is one."""
    torch.manual_seed(0)
    net, noise = Student(), torch.randn(2 * BATCH * VIEWS * SIDE * SIDE * 3)
    layers = [*net.backbone.weights, *net.head.weights]
    others = [value for name, value in net.named_parameters() if ".weights." not in name]
    optimisers = (
        torch.optim.Muon(layers, LAYER_RATE, 0.02, momentum=0.9, ns_steps=3, adjust_lr_fn="original"),
        torch.optim.AdamW(others, OTHER_RATE, (0.9, 0.98), weight_decay=0.0, fused=True),
    )
    first, totals = 0, Counter()
    if checkpoint.exists():
        first, *states = torch.load(checkpoint)
        for each, state in zip((net, *optimisers), states, strict=True):
            each.load_state_dict(state)
    for step in range(first + 1, steps + 1):
        windows, *truth = map(torch.from_numpy, scenes.batch(BATCH, step))
        planes = relit(windows, noise)
        cells = net.cells(planes).unflatten(0, (BATCH, VIEWS))
        losses = tracking_losses(net, cells, *truth) | {"descriptor": descriptor_loss(net, cells, *truth)}
        if teacher:
            losses["imitation"] = imitation_loss(net, cells[:, 0], teacher(planes[::VIEWS]))
        sum(WEIGHTS[name] * loss for name, loss in losses.items()).backward()
        for optimiser, rate in zip(optimisers, (LAYER_RATE, OTHER_RATE), strict=True):
            optimiser.param_groups[0]["lr"] = rate * min(step / 50, 1, 1.3 * (1 - step / steps) + 0.01)
            optimiser.step()
            optimiser.zero_grad()
        totals.update({name: loss.item() / REPORT_EVERY for name, loss in losses.items()})
        if step % REPORT_EVERY == 0 or step == steps:
            report = ", ".join(f"{name} {total:.4f}" for name, total in totals.items())
            print(f"step {step}, {time.process_time():.0f} s: {report}", flush=True)
            totals.clear()
            torch.save(
                [step, *(each.state_dict() for each in (net, *optimisers))],
                part := checkpoint.with_suffix(".part"),
            )
            part.replace(checkpoint)
    return net.eval()
