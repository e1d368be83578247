"""Fit the network of acoustics/speaker_embedding.py to the output of generate_features.py.

python training/train_speaker_embedding.py FEATURE_DIRECTORY
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from dataset import SPEEDS
from optimization import (
    DEVICE,
    apply_random_equalizer,
    flatten_layers,
    load_tensors,
    to_tensor,
    train_network,
)
from scipy import linalg
from torch import nn
from verification import compute_cosine_scores, compute_equal_error_rate, compute_plda_scores

from robot_audition.acoustics import speaker_embedding
from robot_audition.acoustics.speaker_embedding import (
    DELAYS,
    EMBEDDING_LENGTH,
    INPUT_COUNT,
    POOLED_UNIT_COUNT,
    UNIT_COUNT,
    EmbeddingVariances,
)

TRAINED_LENGTH = 64  # of the embedding, before linear discriminant analysis shortens it
MIN_BLOCKS, CROP_BLOCKS, MAX_BLOCKS = 30, (40, 64, 96), 300
BACK_END_UTTERANCES = 4000
ANGULAR_SCALE, ANGULAR_MARGIN = 24.0, 0.15


def delay_sequence(values: torch.Tensor, block_count: int) -> torch.Tensor:
    return nn.functional.pad(values[:-block_count], (0, 0, 0, 0, block_count, 0))


class NormalizedLayer(nn.Module):
    def __init__(self, input_count: int, output_count: int) -> None:
        super().__init__()
        self.linear = nn.Linear(input_count, output_count, bias=False)
        self.norm = nn.BatchNorm1d(output_count)

    def forward(self, *inputs: torch.Tensor) -> torch.Tensor:
        values = self.linear(torch.cat(inputs, -1))
        return self.norm(values.flatten(0, 1)).view_as(values).relu()

    def fold_normalization(self) -> tuple[torch.Tensor, torch.Tensor]:
        gain = self.norm.weight / (self.norm.running_var + self.norm.eps).sqrt()
        return gain[:, None] * self.linear.weight, self.norm.bias - gain * self.norm.running_mean


class Embedder(nn.Module):
    def __init__(self, speaker_count: int, dropout: float) -> None:
        super().__init__()
        self.first = NormalizedLayer(3 * INPUT_COUNT, UNIT_COUNT)
        self.residual = nn.ModuleList(NormalizedLayer(2 * UNIT_COUNT, UNIT_COUNT) for _ in DELAYS)
        self.last = NormalizedLayer(UNIT_COUNT, POOLED_UNIT_COUNT)
        self.dropout = nn.Dropout(dropout)
        self.output = nn.Linear(POOLED_UNIT_COUNT, TRAINED_LENGTH)
        self.attention = nn.Linear(POOLED_UNIT_COUNT, 1)
        self.centers = nn.Parameter(0.3 * torch.randn(speaker_count, TRAINED_LENGTH))
        self.log_variances = nn.Parameter(torch.tensor([0.0, 3.0]))  # session, block

    def forward(
        self, features: torch.Tensor, is_valid: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Map (blocks, segments, INPUT_COUNT) to each segment's embedding and total weight."""
        stride = 2 if self.training else 1  # DELAYS are even, so odd blocks can be left out
        with torch.autocast(DEVICE.type, torch.bfloat16, self.training and DEVICE.type == "cuda"):
            taps = [features, delay_sequence(features, 1), delay_sequence(features, 2)]
            hidden = self.first(*(tap[::stride] for tap in taps))
            for layer, delay in zip(self.residual, DELAYS, strict=True):
                hidden = hidden + layer(hidden, delay_sequence(hidden, delay // stride))
            hidden = self.last(hidden)
            weights = self.attention(hidden).sigmoid() * is_valid[::stride, :, None]
            pooled = (weights * hidden).sum(0)
        total = weights.float().sum(0) + 1e-3
        return self.output(self.dropout(pooled / total)), stride * total[:, 0]

    def compute_loss(
        self, embeddings: torch.Tensor, weights: torch.Tensor, speakers: torch.Tensor, margin: float
    ) -> torch.Tensor:
        """Add a margin softmax on cosines to the softmax of the tracker's Gaussian model."""
        is_target = nn.functional.one_hot(speakers, len(self.centers))
        cosines = nn.functional.normalize(embeddings) @ nn.functional.normalize(self.centers).T
        session, block = self.log_variances.exp()
        scores = embeddings @ self.centers.T - self.centers.square().sum(1) / 2
        return sum(
            nn.functional.cross_entropy(logits, speakers)
            for logits in (
                ANGULAR_SCALE * (cosines - margin * is_target),
                scores / (session + block / weights[:, None]),
            )
        )

    def export_weights(self, mean: np.ndarray, projection: np.ndarray) -> np.ndarray:
        matrix, offset = to_tensor(projection.T).float(), to_tensor(mean).float()
        return flatten_layers(
            [layer.fold_normalization() for layer in (self.first, *self.residual, self.last)]
            + [(matrix @ self.output.weight, matrix @ (self.output.bias - offset))]
            + [(self.attention.weight, self.attention.bias)]
        )


class Utterances:
    """The blocks of each track in which its talker speaks, without the pauses."""

    def __init__(self, directory: Path, part: str) -> None:
        features, labels = load_tensors(directory, part, INPUT_COUNT)
        rows = np.flatnonzero(labels["speaker"] >= 0)
        tracks = np.cumsum(labels["is_track_start"], dtype=np.int32)[rows]
        changes = np.diff(tracks, prepend=0) | np.diff(labels["speaker"][rows], prepend=-1)
        starts = np.flatnonzero(changes)
        lengths = np.diff(starts, append=len(rows))
        starts, lengths = starts[lengths >= MIN_BLOCKS], lengths[lengths >= MIN_BLOCKS]
        self.features, self.speakers = features[to_tensor(rows)], labels["speaker"][rows[starts]]
        self.starts, self.lengths = to_tensor(starts), to_tensor(lengths)

    def get_blocks(
        self, starts: torch.Tensor, lengths: torch.Tensor, max_length: int
    ) -> tuple[torch.Tensor, torch.Tensor]:
        steps = torch.arange(max_length, device=DEVICE)[:, None]
        return self.features[starts + steps % lengths].float(), steps < lengths

    def embed_segments(
        self, embedder: Embedder, starts: torch.Tensor, lengths: torch.Tensor
    ) -> tuple[np.ndarray, np.ndarray]:
        batches = zip(starts.split(512), lengths.split(512), strict=True)
        max_length = min(int(lengths.max()), MAX_BLOCKS)
        results = [embedder(*self.get_blocks(*batch, max_length)) for batch in batches]
        embeddings, weights = zip(*results, strict=True)
        return torch.cat(embeddings).cpu().numpy(), torch.cat(weights).cpu().numpy()


def compute_residuals(embeddings: np.ndarray, speakers: np.ndarray) -> np.ndarray:
    """Return deviations from each speaker's mean, scaled so that their variance is unbiased."""
    _, index, counts = np.unique(speakers, return_inverse=True, return_counts=True)
    sums = np.zeros((len(counts), embeddings.shape[1]))
    np.add.at(sums, index, embeddings)
    residuals = embeddings - (sums / counts[:, None])[index]
    return residuals * np.sqrt(len(speakers) / max(len(speakers) - len(counts), 1))


def fit_back_end(
    embedder: Embedder, training: Utterances, data: Utterances
) -> tuple[np.ndarray, np.ndarray, EmbeddingVariances]:
    """Return the mean and the whitening projection of `training`, and the variances in `data`."""
    subset = np.flatnonzero(training.speakers % len(SPEEDS) == 0)[:BACK_END_UTTERANCES]
    lengths = training.lengths[subset].clamp(max=max(CROP_BLOCKS))
    embeddings, _ = training.embed_segments(embedder, training.starts[subset], lengths)
    mean, residuals = (
        embeddings.mean(axis=0),
        compute_residuals(embeddings, training.speakers[subset]),
    )
    within, total = residuals.T @ residuals / len(residuals), np.cov(embeddings.T)
    within += 0.05 * np.trace(within) / len(within) * np.eye(len(within))
    projection = linalg.eigh(total, within)[1][:, ::-1][:, :EMBEDDING_LENGTH]

    embeddings, weights = data.embed_segments(embedder, data.starts, data.lengths)
    embeddings = (embeddings - mean) @ projection
    within = compute_residuals(embeddings, data.speakers).var(axis=0)
    total = np.mean(embeddings**2, axis=0)
    halves = data.lengths // 2
    first, first_weights = data.embed_segments(embedder, data.starts, halves)
    second, second_weights = data.embed_segments(embedder, data.starts + halves, halves)
    block = np.mean(((first - second) @ projection) ** 2, axis=0)
    block /= np.mean(1 / first_weights + 1 / second_weights)
    session = np.maximum(within - block * np.mean(1 / weights), 0.1 * within)
    return mean, projection, EmbeddingVariances(np.maximum(total - within, 1e-3), session, block)


def report_errors(embedder: Embedder, training: Utterances, data: Utterances) -> str:
    mean, projection, variances = fit_back_end(embedder, training, data)
    is_selected = (data.speakers % len(SPEEDS) == 0) & (data.lengths >= 60).cpu().numpy()
    selected, reports = np.flatnonzero(is_selected)[:700], []
    for length in (50, 100):
        lengths = data.lengths[selected].clamp(max=length)
        embeddings, weights = data.embed_segments(embedder, data.starts[selected], lengths)
        plda, cosine = (
            100 * compute_equal_error_rate(scores, data.speakers[selected])
            for scores in (
                compute_plda_scores((embeddings - mean) @ projection, weights, variances),
                compute_cosine_scores(embeddings - mean),
            )
        )
        reports.append(f"{length / 50:.0f} s: PLDA {plda:.1f}, cosine {cosine:.1f}")
    return "EER in percent on up to " + "; ".join(reports)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("feature_directory", type=Path)
    parser.add_argument("--output", type=Path, default=speaker_embedding.WEIGHT_FILE)
    parser.add_argument("--duration-s", type=float, default=200)
    parser.add_argument("--batch-size", type=int, default=1024)
    parser.add_argument("--learning-rate", type=float, default=0.004)
    parser.add_argument("--weight-decay", type=float, default=0.1)
    parser.add_argument("--dropout", type=float, default=0.05)
    parser.add_argument("--checkpoint", type=Path, help="to resume from, and to save to")
    arguments = parser.parse_args()
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    training = Utterances(arguments.feature_directory, "training*")
    validation = Utterances(arguments.feature_directory, "validation*")
    speakers = to_tensor(training.speakers).long()
    embedder = Embedder(int(speakers.max()) + 1, arguments.dropout).to(DEVICE)

    def compute_batch_loss(progress: float) -> torch.Tensor:
        index = torch.randint(len(speakers), (arguments.batch_size,), device=DEVICE)
        length = int(rng.choice(CROP_BLOCKS))
        lengths = training.lengths[index].clamp(max=length)
        offsets = torch.randint_like(index, 2**30) % (training.lengths[index] - lengths + 1)
        features, is_valid = training.get_blocks(training.starts[index] + offsets, lengths, length)
        embeddings, weights = embedder(apply_random_equalizer(features), is_valid)
        margin = ANGULAR_MARGIN * min(3 * progress, 1)
        return embedder.compute_loss(embeddings, weights, speakers[index], margin)

    train_network(
        embedder,
        compute_batch_loss,
        lambda: report_errors(embedder, training, validation),
        arguments.duration_s,
        arguments.learning_rate,
        arguments.weight_decay,
        arguments.checkpoint,
    )
    with torch.no_grad():
        mean, projection, variances = fit_back_end(embedder, training, validation)
        weights = embedder.export_weights(mean, projection)
    np.savez(arguments.output, weights=weights, variances=np.array(variances))


if __name__ == "__main__":
    main()
