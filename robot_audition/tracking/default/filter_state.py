"""The default tracker's state: one record, which crosses into compiled code as one argument."""

import numpy as np

from robot_audition.acoustics.front_end import FRONT_END
from robot_audition.acoustics.source_features import MAX_SOURCES, SOURCES
from robot_audition.acoustics.speaker_embedding import EMBEDDING_LENGTH, EMBEDDING_STATE_LENGTH
from robot_audition.acoustics.srp_phat import SRP
from robot_audition.acoustics.vad import DETECTOR_STATE_LENGTH, LOGIT_COUNT
from robot_audition.settings.tracker import MAX_SPEAKERS
from robot_audition.tracking.default.doa_prediction import POSE_LENGTH
from robot_audition.tracking.default.ekf import GAUSSIAN_SHAPE, SHARED_COUNT, STATE_COUNT
from robot_audition.tracking.default.priors import PRIORS

MAX_TRACKS = MAX_SPEAKERS + 12  # the rest serve sounds and speakers' former positions
NO_INDEX = -1
# Hypothesis 2 * side + is_walking. The two sides are mirror images that the rig cannot tell apart.
HYPOTHESIS_COUNT = 4
CHECKPOINT, SEGMENT_END, SOUND_END = range(3)  # kinds of event

TRACK = np.dtype(  # a source's position, which outlives its sounds
    [
        ("gaussians", "f8", (HYPOTHESIS_COUNT, *GAUSSIAN_SHAPE)),
        ("log_weights", "f8", (HYPOTHESIS_COUNT,)),  # the largest is 0
        ("views", "f8", (HYPOTHESIS_COUNT, 3)),  # relative azimuth, elevation and yaw, to linearise
        ("anchor", "f8", (3,)),  # the head's position at the last measurement
        ("side_pose", "f8", (POSE_LENGTH,)),  # the pose at which the sides were last compared
        ("level_sums", "f8", (2, 2)),  # see `front_back_classifier`
        ("level_view", "f8"),
        ("level_log_odds", "f8"),
        ("active_s", "f8"),  # in all, as the dominant source
        ("class_s", "f8", (2,)),  # of speech and of other sound
        ("walked_angle", "f8"),  # in its present walk
        ("baseline_m", "f8"),  # the head's travel between measurements
        ("facing_logit", "f8"),
        ("last_time", "f8"),  # of its last sound
        ("serial", "i8"),  # from 1, never reused; 0 marks a free slot
        ("speaker", "i8"),  # index into the listed speakers
        ("best", "i8"),  # hypothesis
        ("is_seat", "?"),
        ("has_walked", "?"),
        ("has_sounded", "?"),  # a segment or a sound event was confirmed
    ],
    align=True,
)

SEGMENT = np.dtype(  # one source's speech between two pauses, or its sound between two gaps
    [
        ("embedding_sum", "f8", (EMBEDDING_LENGTH,)),
        ("azimuths", "f8", (2, 2)),  # at its start and end, on the likelier side and the other
        ("position", "f8", (3,)),  # of the head
        ("turn_start", "f8"),  # earlier than `start` if the turn was split at a pause
        ("start", "f8"),
        ("end", "f8"),
        ("duration_s", "f8"),  # of its active blocks; 0 if no segment is open
        ("rival_s", "f8"),  # the same for the other class: sound, or speech
        ("active_s", "f8"),  # of `duration_s`, with an activity above 0.9
        ("embedding_weight", "f8"),
        ("energy", "f8"),  # sum of the power in its active blocks
        ("elevation", "f8"),
        ("mirror_log_odds", "f8"),  # of the other side
        ("next_checkpoint_s", "f8"),  # `duration_s` at which association looks at it again
        ("serial", "i8"),  # 0 until it is confirmed
        ("kind", "i8"),
        ("tracklet", "i8"),
        ("track", "i8"),
        ("track_serial", "i8"),
        ("audio_length", "i8"),  # beamformed samples since the last checkpoint
        ("is_walking", "?"),
    ],
    align=True,
)

TRACKLET = np.dtype(  # a source that sounds now, or did within the last second
    [
        ("cross_spectra", FRONT_END["cross_spectra"]),  # masked, since the last DOA measurement
        ("detector_state", "f4", (DETECTOR_STATE_LENGTH,)),
        ("embedding_state", "f4", (EMBEDDING_STATE_LENGTH,)),
        ("embedding", "f4", (EMBEDDING_LENGTH,)),  # of the latest block
        ("logits", "f4", (LOGIT_COUNT,)),
        ("speech", SEGMENT),
        ("sound", SEGMENT),
        ("doa", "f8", (3,)),
        ("doa_offset", "f8", (3,)),  # recent measurements less the track's prediction
        ("rival_scores", "f8", (MAX_TRACKS, 2)),  # log odds of each other track against its own
        ("voice_scores", "f8", (MAX_TRACKS,)),  # the same by voice, since the last measurement
        ("pose_sum", "f8", (POSE_LENGTH,)),  # weighted by the evidence in `cross_spectra`
        ("evidence", "f8"),
        ("block_weight", "f8"),  # of `embedding` in the mean
        ("prior", "f8"),  # mixing weight in the masks
        ("power", "f8"),
        ("likelihood", "f8"),  # of the latest block's direction
        ("activity", "f8"),  # posterior that a source is there
        ("detected_s", "f8"),  # for which the detector alone has reported speech
        ("speech_probability", "f8"),
        ("sound_probability", "f8"),
        ("turn_probability", "f8"),
        ("salience", "f8"),  # smoothed speech probability, which selects the main talker
        ("active_s", "f8"),  # in all
        ("idle_s", "f8"),  # since it was last active
        ("accumulated_blocks", "i8"),
        ("track", "i8"),  # NO_INDEX for a candidate
        ("is_running", "?"),
        ("is_provisional", "?"),  # resumed on a track that no measurement has confirmed yet
        ("is_overlapped", "?"),  # by another active talker
    ],
    align=True,
)

ZERO_RATE = np.dtype(
    [
        ("frame_count", "i8"),  # consecutive, in which the gyro read next to nothing
        ("rotation", "f8"),  # radians in them
        ("sway", "f8"),  # the same, with the sign reversed in the second half second
        ("rest_s", "f8"),  # whole seconds of this rest
        ("residual", "f8"),  # recursive residual of a line fitted to the rest
        ("sample_count", "f8"),  # seconds in the running means below
        ("log_sway", "f8"),
        ("mean", "f8"),
        ("square", "f8"),
    ],
    align=True,
)

HEAD = np.dtype(
    [
        ("pose", "f8", (POSE_LENGTH,)),  # at the middle of the newest block's windows
        ("zero_rate", ZERO_RATE),
        ("sensed_yaw", "f8"),  # the yaw less the EKF's correction
        ("yaw_variance", "f8"),  # of `sensed_yaw`
        ("yaw_rate", "f8"),
        ("sensed_speed", "f8"),  # rad/s, or 0 where no sensor gives it well
        ("particle_yaw", "f8"),  # `sensed_yaw` after the particle filter's last step
        ("noisy_yaw", "f8"),  # the previous frame's measurement, or NaN
        ("reference_yaw", "f8"),  # where a sensor last saw the head
        ("gyro_s", "f8"),  # on the gyro since the EKF's last prediction
        ("gyro_rotation", "f8"),
        ("travel_m", "f8"),  # since the same
        ("frame_shift", "f8"),  # by which a late first pose rotated the room, for the association
        ("unsensed_frame", "i8"),  # the last in which the particles had to guess the rotation
        ("may_rotate", "?"),  # without a sensor's knowledge: with seats, or once a pose was given
        ("has_room_yaw", "?"),
        ("has_position", "?"),
        ("uses_particle_filter", "?"),
        ("has_particles", "?"),
        # Sound alone gives the yaw, so a rotation would explain any new source.
        ("yaw_is_unobserved", "?"),
    ],
    align=True,
)

SCRATCH = np.dtype(
    [
        ("srp", SRP),
        ("mask", FRONT_END["weights"]),
        ("posteriors", "f8", (HYPOTHESIS_COUNT, *GAUSSIAN_SHAPE)),
        ("log_weights", "f8", (HYPOTHESIS_COUNT,)),
        ("shared_update", "f8", (SHARED_COUNT, 3 * SHARED_COUNT + 1)),
        ("jacobian", "f8", (3, STATE_COUNT)),
        ("vectors", "f8", (3, STATE_COUNT)),
        ("doas", "f8", (3, 3)),
    ],
    align=True,
)

MEASUREMENT = np.dtype(
    [("doa", "f8", (3,)), ("variance", "f8", (3,)), ("pose", "f8", (POSE_LENGTH,))], align=True
)

DIRECTION_COUNT = 180  # room azimuths, from -pi, of `azimuth_likelihood`
SIZE_RATIOS = (1.0, 0.94, 1.06, 0.88, 1.12)  # of the rig, over its size in the EKF

VOICES = np.dtype(  # for the particle filter; row 0 is everyone, and row k + 1 is speaker k
    [
        ("means", "f8", (MAX_SPEAKERS + 1, EMBEDDING_LENGTH)),
        ("counts", "f8", (MAX_SPEAKERS + 1,)),  # blocks in each mean
        ("posteriors", "f8", (MAX_SPEAKERS + 1,)),  # of who speaks; row 0 is someone unknown
        ("likelihoods", "f8", (MAX_SPEAKERS + 1,)),
        ("between_variance", "f8", (EMBEDDING_LENGTH,)),
        ("block_variance", "f8", (EMBEDDING_LENGTH,)),
    ],
    align=True,
)

FILTER_STATE = np.dtype(
    [
        ("front_end", FRONT_END),
        ("sources", SOURCES),
        ("residual", FRONT_END["cross_spectra"]),  # smoothed over a few blocks
        ("priors", PRIORS),
        ("head", HEAD),
        ("shared", "f8", GAUSSIAN_SHAPE),  # only its shared states count
        ("voices", VOICES),
        ("azimuth_likelihood", "f4", (len(SIZE_RATIOS) + 1, DIRECTION_COUNT)),  # and a spare row
        ("random_state", "u8", (1,)),
        ("measurement", MEASUREMENT),
        ("scratch", SCRATCH),
        ("tracks", TRACK, (MAX_TRACKS,)),
        ("backups", TRACK, (MAX_SOURCES,)),  # see `track_switching`
        ("tracklets", TRACKLET, (MAX_SOURCES,)),
        ("events", SEGMENT, (3 * MAX_SOURCES,)),  # for `associate_speakers`
        ("source_tracklets", "i8", (MAX_SOURCES,)),  # the tracklet of each of `sources`
        ("speaker_tracks", "i8", (MAX_SPEAKERS,)),  # each listed speaker's latest track
        ("facing_mean", "f8"),  # of the facing logit over all speech
        ("facing_count", "f8"),
        ("mirror_axis", "f8"),  # azimuth of a line of microphones or of the ears; else NaN
        ("model_error_std", "f8"),  # of the rig's azimuths, which no measurement removes
        ("time", "f8"),
        ("frame", "i8"),
        ("track_count", "i8"),  # slots that were ever used
        ("speaker_count", "i8"),
        ("seat_count", "i8"),  # seats are the first tracks, and the first speakers
        ("event_count", "i8"),
        ("serial", "i8"),  # the last given to a track or a segment
    ],
    align=True,
)
