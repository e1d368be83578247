"""The shards that generate_features.py writes: one row for each 20 ms block of each track."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

SPEEDS = (1.0, 0.9, 1.1, 0.81, 1.21)  # a voice at another speed counts as another speaker
LABELS = np.dtype(
    [
        ("targets", "?", (3,)),  # speech, sound, facing
        ("weights", "f2", (3,)),  # of each target in the loss
        ("speaker", "i2"),  # -1 unless the track's own talker speaks audibly
        ("rival_count", "u1"),  # other sources that are active
        ("is_head", "?"),
        ("is_track_start", "?"),
        ("is_interval_start", "?"),  # of an unbroken run of analysed blocks
    ]
)


def load_shards(directory: Path, part: str) -> tuple[list[np.ndarray], np.ndarray]:
    """Return each shard's float16 features, and all labels, of the parts that match `part`."""
    paths = sorted(directory.glob(f"{part}-*.labels.npy"))
    feature_paths = [path.with_name(path.name.replace("labels", "features")) for path in paths]
    with ThreadPoolExecutor() as executor:
        features = list(executor.map(np.load, feature_paths))
    return features, np.concatenate([np.load(path) for path in paths])
