"""The default tracker's model of people, sensors and rooms. Angles are radians.

Kernels read these from a record at run time, so a change recompiles nothing.
"""

from math import radians
from typing import NamedTuple

import numpy as np


class Priors(NamedTuple):
    # A consumer MEMS gyro, and wheel odometry. Random walks are per root second.
    gyro_bias_std: float = radians(1.5)  # rad/s, uncalibrated
    gyro_bias_walk: float = radians(0.015)  # as the sensor warms
    gyro_scale_std: float = 0.02
    yaw_walk: float = radians(0.08)  # the gyro's white noise
    start_yaw_std: float = radians(4.0)  # how well a head is pointed at --start-yaw
    odometry_walk: float = 0.05  # metres per root metre driven

    # The rig's true size over its stated one, and a head's shape (0.27 is a sphere).
    head_size_std: float = 0.08
    head_shape_std: float = 0.15
    array_size_std: float = 0.02  # also a calibrated head; it grows when delays exceed the model
    model_error_std: float = radians(0.42)  # of azimuths, times the root of the aperture in m

    # Where people are.
    seat_std: float = radians(4.0)  # how well a seat is measured
    elevation: float = radians(6.0)  # when the head's height is unknown
    elevation_std: float = radians(15.0)
    mouth_height_m: float = 1.4  # between sitting and standing
    mouth_height_std_m: float = 0.25
    inverse_range: float = 0.55  # 1/m
    inverse_range_std: float = 0.2
    front_log_odds: float = 1.7  # people who address a robot are more often in front of it
    crowding_log_odds: float = 3.0  # against a newcomer right beside someone else
    open_side_log_odds: float = 4.0  # below which front and back are unresolved

    # How they move.
    sway_std: float = radians(1.9)  # a few centimetres at a talking distance
    sway_s: float = 1.5
    position_walk: float = radians(0.1)  # chairs get moved
    walking_rate_std: float = radians(18.0)  # rad/s: 0.8 m/s at 1.8 m
    walking_s: float = 2.5  # how long a walker keeps a course
    min_walked_angle: float = radians(6.0)  # that marks a source as a walker
    start_walking_probability: float = 0.012  # per DOA measurement
    resume_walking_probability: float = 0.04  # the same, for someone who has walked before
    stop_walking_probability: float = 0.02

    # DOA measurements, in units of the DOA vector.
    doa_noise_gain: float = 3.0  # variance times the SRP peak's curvature
    doa_noise_std: float = 0.025  # the error that all bins share
    reverberation_bias_std: float = 0.025  # relative error of a source's delays, which persists
    reverberation_bias_s: float = 8.0
    timing_std_s: float = 0.02  # between audio and pose
    search_std: float = 0.17  # of the prior that selects a tracklet's SRP peak
    max_innovation: float = 0.25  # a walker moves less between two measurements
    max_measurement_rate: float = radians(70.0)  # a faster head smears its DOAs
    measurement_activity: float = 0.3  # below which a block is not measured
    measurement_evidence: float = 7.0  # masked bin weight that a measurement waits for
    noise_mask_weight: float = 0.3  # of the noise class, in the mask of a DOA measurement

    # Births. Scores are SRP peaks over the mean, in nats per independent microphone pair.
    resume_score: float = 1.0  # resumes a known track
    birth_score: float = 2.5  # starts a tracklet anywhere else
    residual_birth_score: float = 3.0  # the same, on what the tracklets leave unexplained
    resume_distance: float = 0.15  # from a track's DOA vector
    min_separation: float = 0.11  # of two tracklets
    shadow_distance: float = 0.26  # from an active tracklet, within which none is born
    birth_activity: float = 0.8  # that confirms a candidate

    # Which track a tracklet belongs to. Scores are natural logs of odds.
    new_source_odds: float = 1.0  # high: a spare track is merged, a wrong match corrupts
    unseated_source_odds: float = 0.4  # the same, where seats are given
    continuity_score: float = 1.5  # for a track that sounded a moment ago
    resume_score_margin: float = 1.0  # for the track on which a tracklet was resumed
    switch_score: float = 2.5  # for another track, at which a tracklet moves to it
    switch_doa_weight: float = 0.7  # successive measurements share their errors
    switch_voice_weight: float = 0.3  # and so do successive embeddings

    # The activity HMM. Probabilities are per block, and weights are relative to one active source.
    onset_probability: float = 0.005  # of a trusted track
    birth_probability: float = 0.0005  # of any other
    offset_probability: float = 0.005  # while the detector fires
    idle_offset_probability: float = 0.04  # and while it does not
    initial_activity: float = 0.02  # of a resumed track
    outlier_weight: float = 0.05  # of a block from anywhere
    overlap_weight: float = 0.3  # of a second source, which dominates fewer blocks
    birth_weight: float = 0.8  # a candidate must dominate about as often
    steering_std: float = 0.05  # of a tracklet's DOA about its source's
    max_likelihood: float = 30.0  # of one block
    detector_weight: float = 0.15  # of its logit, which is correlated across blocks
    trust_s: float = 3.0  # of activity, at which a track is half trusted
    rival_gate: float = 0.5  # of a rival's activity, which halves the detector's output
    class_weight: float = 1.0  # of a track's log odds of speech against sound so far
    max_class_log_odds: float = 2.5  # added to the detector's logit

    # The particle filter. Weights are exponents of likelihoods whose errors persist.
    block_evidence_weight: float = 1.3  # of the direction
    block_voice_weight: float = 0.6  # of the embedding
    silent_change_probability: float = 0.03  # of the talker, per silent block
    room_offset_blocks: float = 500.0  # of speech, at which half of its mean is the room's
    unknown_talker_odds: float = 0.03  # against one known speaker

    # Turn taking.
    pause_s: float = 0.68  # a longer silence ends a segment
    split_pause_s: float = 0.25  # a shorter pause, which starts a new segment
    min_split_s: float = 2.5  # after this much speech
    turn_hold_s: float = 0.41  # after this much silence a turn has more likely ended than not
    talker_change_probability: float = 0.01  # per block
    main_speech_floor: float = 0.5  # the detector lags the direction, so it has no veto
    min_speech_s: float = 0.2  # confirms a source as a speaker
    new_active_s: float = 0.1  # of that, with an active HMM
    known_active_s: float = 0.01  # the same for a known speaker
    overlapped_weight: float = 0.2  # of speech under another talker, which may be a reflection
    sound_gap_s: float = 0.5  # a longer silence ends a sound event

    # Association. Scores are natural logs of odds.
    same_position_score: float = 3.2  # a track's 15 degrees against the whole circle
    relocation_probability: float = 0.02  # that someone moves between two of their segments
    walker_relocation_probability: float = 0.5  # the same for someone who has walked
    split_track_probability: float = 0.3  # that an unmoved source gets a second track
    new_speaker_score: float = -2.0  # a further speaker, against a known one anywhere
    handover_score: float = -4.0  # someone else takes over a position
    return_score: float = -3.0  # that someone who has expired comes back
    self_overlap_score: float = -5.0  # per second of one speaker on two tracks at once
    duplicate_distance: float = radians(20.0)  # within which two tracks may be one source
    voice_weight: float = 0.6  # of the PLDA score, whose Gaussian model is overconfident
    speaker_timeout_s: float = 300.0  # of silence, after which a speaker is no longer listed
    track_timeout_s: float = 4.0  # the same for a position that its speaker has left
    sound_timeout_s: float = 40.0  # and for a sound's track


PRIORS = np.dtype([(name, "f8") for name in Priors._fields], align=True)
