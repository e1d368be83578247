"""The training loop and the weight export that both networks share."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from dataset import load_shards

from robot_audition.acoustics.source_features import LOG_SCALE, MEL_COUNT

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
WARM_UP_STEPS, REPORT_COUNT = 100, 4
EQUALIZER_STD_DB = 1.5  # at most, of each cepstral coefficient; the higher ones get a third


def load_tensors(directory: Path, part: str, column_count: int) -> tuple[torch.Tensor, np.ndarray]:
    """Return the leading `column_count` features on DEVICE, and the labels."""
    shards, labels = load_shards(directory, part)
    features = torch.empty((len(labels), column_count), dtype=torch.half, device=DEVICE)
    for target, shard in zip(features.split([len(s) for s in shards]), shards, strict=True):
        target.copy_(torch.from_numpy(shard).to(DEVICE)[:, :column_count])
    return features, labels


def to_tensor(values: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(values.copy()).to(DEVICE)


def apply_random_equalizer(features: torch.Tensor) -> torch.Tensor:
    """Add a random curve to each sequence's log-mel spectra, in (blocks, sequences, features)."""
    order = torch.arange(1, MEL_COUNT, device=DEVICE)[:, None]
    bands = (torch.arange(MEL_COUNT, device=DEVICE) + 0.5) * torch.pi / MEL_COUNT
    basis = torch.cos(order * bands) * torch.where(order <= 8, 1, 1 / 3)
    std = EQUALIZER_STD_DB * float(LOG_SCALE) * np.log(10) / 10
    gains = torch.randn(features.shape[1], len(basis), device=DEVICE)
    features[..., :MEL_COUNT] += std * torch.rand_like(gains[:, :1]) * gains @ basis
    return features


@torch.no_grad()
def _apply_muon_step(
    matrix: torch.Tensor, momentum: torch.Tensor, rate: float, weight_decay: float
) -> None:
    """Step along the orthogonalised momentum. torch.optim.Muon's bfloat16 is very slow on a CPU."""
    update = matrix.grad.lerp(momentum.lerp_(matrix.grad, 0.05), 0.95)
    is_tall = len(update) > update.shape[1]
    update = (update.T if is_tall else update) / (update.norm() + 1e-12)
    for _ in range(5):  # Newton-Schulz iterations
        gram = update @ update.T
        update = update.addmm(
            gram.addmm(gram, gram, beta=-4.775, alpha=2.0315), update, beta=3.4445
        )
    matrix.mul_(1 - rate * weight_decay)
    matrix.sub_(update.T if is_tall else update, alpha=0.2 * rate * max(matrix.shape) ** 0.5)


def train_network(
    network: torch.nn.Module,
    compute_loss: Callable[[float], torch.Tensor],
    validate: Callable[[], str],
    duration_s: float,
    learning_rate: float,
    weight_decay: float,
    checkpoint: Path | None,
) -> None:
    """Train for `duration_s`. `compute_loss` takes the fraction of that time that has passed.

    Hidden matrices are trained by Muon and the rest by AdamW, at a rate that falls linearly to 0.
    Training starts from `checkpoint` if that file exists, and each report rewrites it.
    """
    torch.set_float32_matmul_precision("high")
    torch.set_flush_denormal(True)
    if checkpoint and checkpoint.exists():
        network.load_state_dict(torch.load(checkpoint, DEVICE))
    hidden, others = [], []
    for name, parameter in network.named_parameters():
        is_hidden = parameter.ndim == 2 and not name.startswith(("output", "attention", "centers"))
        (hidden if is_hidden else others).append(parameter)
    adam = torch.optim.AdamW(others, weight_decay=0.01, fused=True)
    momenta = [torch.zeros_like(matrix) for matrix in hidden]
    start, step, report_count, losses = time.monotonic(), 0, 0, []
    while report_count < REPORT_COUNT:
        progress, step = min((time.monotonic() - start) / duration_s, 1), step + 1
        network.train().zero_grad()
        loss = compute_loss(progress)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        rate = learning_rate * min(step / WARM_UP_STEPS, 1.3 * (1 - progress), 1)
        adam.param_groups[0]["lr"] = rate
        adam.step()
        for matrix, momentum in zip(hidden, momenta, strict=True):
            _apply_muon_step(matrix, momentum, rate, weight_decay)
        losses.append(loss.detach())
        if progress >= (report_count + 1) / REPORT_COUNT:
            network.eval()
            with torch.no_grad():
                print(
                    f"step {step}: loss {torch.stack(losses).mean():.4f}; {validate()}", flush=True
                )
            if checkpoint:
                torch.save(network.state_dict(), checkpoint)
            report_count, losses = report_count + 1, []


def flatten_layers(layers: list[tuple[torch.Tensor, torch.Tensor]]) -> np.ndarray:
    """Lay out pairs of (outputs, inputs) matrix and bias as acoustics/dense_layer.py reads them."""
    parts = [part.detach().flatten() for matrix, bias in layers for part in (bias, matrix.T)]
    return torch.cat(parts).float().cpu().numpy()
