"""When evidence, a log-likelihood ratio in nats, is enough for a verdict on the pose."""

import numpy as np

MIN_EVIDENCE = 12.0
MIN_STRONG_EVIDENCE = 24.0  # for verdicts that sounds from the robot itself can imitate
MIN_INTERVAL_EVIDENCE = 2.0  # an interval with less is uninformative, and is not kept
MIN_SUPPORTING_INTERVALS = 3  # so that one walker or one glitch cannot decide
MAX_CONTRARY_FRACTION = 0.25  # evidence against a hypothesis, relative to that for it
TIE_FRACTION = 0.8  # of the best evidence: within it, the simplest hypothesis wins


def is_supported(evidence: np.ndarray) -> bool:
    """Whether a hypothesis's evidence is strong, spread over intervals, and uncontradicted."""
    is_spread = (evidence > MIN_INTERVAL_EVIDENCE).sum() >= MIN_SUPPORTING_INTERVALS
    return bool(is_spread and evidence.sum() >= MIN_EVIDENCE and is_unanimous(evidence))


def is_unanimous(evidence: np.ndarray) -> bool:
    return bool(-evidence.clip(None, 0).sum() < MAX_CONTRARY_FRACTION * evidence.clip(0).sum())
