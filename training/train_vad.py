"""Fit the per-source detector of acoustics/vad.py to the output of generate_features.py.

python training/train_vad.py FEATURE_DIRECTORY
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from optimization import (
    DEVICE,
    apply_random_equalizer,
    flatten_layers,
    load_tensors,
    to_tensor,
    train_network,
)
from torch import nn

from robot_audition.acoustics import vad
from robot_audition.acoustics.source_features import SOURCE_FEATURE_COUNT
from robot_audition.acoustics.vad import FACING, SOUND, SPEECH

SEQUENCE_LENGTHS = (64, 64, 96, 128, 256)  # blocks; the long ones keep the GRU's state stable
CONFIRMATION_BLOCKS = 15  # after 0.3 s of a sound, calling it speech costs FALSE_SPEECH_COST
FALSE_SPEECH_COST = 2.0
FACING_BLOCKS = 50  # of speech, over which the weight of the facing loss rises to its full value
AVERTED_COST = 1.9  # talkers face the rig that much more often than not; this makes the prior even
LOSS_WEIGHTS = (1.0, 0.25, 0.12)
WEIGHT_DECAY = 0.12
OFFSET_STD = 0.15  # of each standardised feature in a sequence, so that scenes are not memorised


class Detector(nn.Module):
    def __init__(self, sample: torch.Tensor) -> None:
        super().__init__()
        self.mean, self.std = nn.Buffer(sample.mean(0)), nn.Buffer(sample.std(0) + 0.02)
        self.first = nn.Linear(SOURCE_FEATURE_COUNT, vad.INPUT_UNITS)
        self.second = nn.Linear(vad.INPUT_UNITS, vad.GRU_UNITS)
        self.gru = nn.GRU(vad.GRU_UNITS, vad.GRU_UNITS)
        self.third = nn.Linear(vad.GRU_UNITS, vad.OUTPUT_UNITS)
        self.output = nn.Linear(vad.OUTPUT_UNITS, vad.LOGIT_COUNT)
        self.gru.bias_hh_l0.data.view(3, -1)[1] = torch.linspace(-1, 4, vad.GRU_UNITS)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        """Map (blocks, sequences, features) to logits."""
        hidden = self.second(self.first((features - self.mean) / self.std).relu()).relu()
        return self.output(self.third(self.gru(hidden)[0]).relu())

    def export_weights(self) -> np.ndarray:
        first, gru = self.first.weight / self.std, self.gru
        return flatten_layers(
            [
                (first, self.first.bias - (first * self.mean).sum(1)),
                (self.second.weight, self.second.bias),
                (gru.weight_ih_l0, gru.bias_ih_l0),
                (gru.weight_hh_l0, gru.bias_hh_l0),
                (self.third.weight, self.third.bias),
                (self.output.weight, self.output.bias),
            ]
        )


class Intervals:
    """The unbroken runs of analysed blocks in one part of the data."""

    def __init__(self, directory: Path, part: str) -> None:
        self.features, self.labels = load_tensors(directory, part, SOURCE_FEATURE_COUNT)
        self.targets = to_tensor(self.labels["targets"])
        self.weights = to_tensor(self.labels["weights"])
        edges = to_tensor(np.flatnonzero(np.append(self.labels["is_interval_start"], True)))
        self.starts, self.ends = edges[:-1], edges[1:]

    def get_rows(
        self, starts: torch.Tensor, ends: torch.Tensor, length: int
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Return (length, sequences) row indices, and the weights of their targets."""
        rows = starts + torch.arange(length, device=DEVICE)[:, None]
        is_valid, rows = rows < ends, torch.minimum(rows, ends - 1)
        return rows, self.weights[rows].float() * is_valid[..., None]

    def draw_rows(self, length: int, count: int) -> tuple[torch.Tensor, torch.Tensor]:
        """Draw sequences that start with their interval, or in the middle of it."""
        rows = torch.randint(len(self.features), (3 * count,), device=DEVICE)
        index = torch.searchsorted(self.ends, rows, right=True)
        fill = ((self.ends[index] - self.starts[index]) / length).clamp(max=1)
        chosen = torch.multinomial(fill**2, count)  # short intervals would be mostly padding
        rows, index = rows[chosen], index[chosen]
        starts = torch.minimum(rows - length // 2, self.ends[index] - length)
        return self.get_rows(torch.maximum(starts, self.starts[index]), self.ends[index], length)


def compute_loss(
    logits: torch.Tensor, targets: torch.Tensor, weights: torch.Tensor
) -> torch.Tensor:
    elapsed = targets.cumsum(0)
    is_known_sound = (elapsed[..., SOUND] > CONFIRMATION_BLOCKS) & targets[..., SOUND]
    weights[..., SPEECH] *= 1 + (FALSE_SPEECH_COST - 1) * (is_known_sound & ~targets[..., SPEECH])
    weights[..., FACING] *= (elapsed[..., SPEECH] / FACING_BLOCKS).clamp(max=1)
    weights[..., FACING] *= torch.where(targets[..., FACING], 1, AVERTED_COST)
    losses = nn.functional.binary_cross_entropy_with_logits(
        logits, targets.float(), weights, reduction="none"
    )
    means = losses.mean((0, 1))
    return sum(weight * mean for weight, mean in zip(LOSS_WEIGHTS, means, strict=True))


def report_errors(detector: Detector, data: Intervals) -> str:
    """Return error rates over blocks, in percent, at a probability threshold of 0.5."""
    rows, weights = data.get_rows(data.starts, data.ends, int((data.ends - data.starts).max()))
    logits = torch.cat([detector(data.features[part]) for part in rows.split(2048, 1)], 1)
    targets, counts = data.targets[rows], weights > 0.9
    is_wrong, elapsed = (logits > 0) != targets, targets.cumsum(0)
    speech, sound = targets[..., SPEECH], targets[..., SOUND]
    has_rival = to_tensor(data.labels["rival_count"])[rows] > 0
    is_head = to_tensor(data.labels["is_head"])[rows]
    is_late = elapsed[..., SPEECH] > FACING_BLOCKS
    onsets = speech & speech.roll(2, 0) & ~speech.roll(3, 0) & ~speech.roll(12, 0)
    conditions = {
        "miss alone": (SPEECH, speech & ~has_rival),
        "miss overlapped": (SPEECH, speech & has_rival),
        "miss at 60 ms": (SPEECH, onsets),
        "false on sound": (SPEECH, ~speech & sound & (elapsed[..., SOUND] > CONFIRMATION_BLOCKS)),
        "false otherwise": (SPEECH, ~speech & ~sound),
        "sound miss": (SOUND, sound),
        "sound false": (SOUND, ~sound),
        "facing head": (FACING, is_late & is_head),
        "facing array": (FACING, is_late & ~is_head),
    }
    return f"validation {compute_loss(logits, targets, weights):.4f}, " + ", ".join(
        f"{name} {100 * is_wrong[..., column][mask & counts[..., column]].float().mean():.2f}"
        for name, (column, mask) in conditions.items()
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("feature_directory", type=Path)
    parser.add_argument("--output", type=Path, default=vad.WEIGHT_FILE)
    parser.add_argument("--duration-s", type=float, default=300)
    parser.add_argument("--batch-blocks", type=int, default=2**18)
    parser.add_argument("--learning-rate", type=float, default=0.004)
    parser.add_argument("--checkpoint", type=Path, help="to resume from, and to save to")
    arguments = parser.parse_args()
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    training = Intervals(arguments.feature_directory, "training")
    validation = Intervals(arguments.feature_directory, "validation")
    detector = Detector(training.features[::101].float()).to(DEVICE)

    def compute_batch_loss(_: float) -> torch.Tensor:
        length = int(rng.choice(SEQUENCE_LENGTHS))
        rows, weights = training.draw_rows(length, arguments.batch_blocks // length)
        features = apply_random_equalizer(training.features[rows].float())
        features += OFFSET_STD * detector.std * torch.randn_like(features[0])
        return compute_loss(detector(features), training.targets[rows], weights)

    train_network(
        detector,
        compute_batch_loss,
        lambda: report_errors(detector, validation),
        arguments.duration_s,
        arguments.learning_rate,
        WEIGHT_DECAY,
        arguments.checkpoint,
    )
    np.save(arguments.output, detector.export_weights())


if __name__ == "__main__":
    main()
