# Parameters for robot.launch.xml. Copy this file, remove the # before what you want to set, and
# pass it as params:=FILE. docs/settings.md lists every parameter with its default and range.
/**/speaker_tracker:
  ros__parameters:
    # rcl rejects an empty section. This is its default, and hides no launch argument.
    start_type_description_service: true

    # --- The microphones
    # A preset (such as respeaker or nao-v6), a file of positions, or what `calibrate` wrote.
    # mics: /home/robot/mics.yaml
    # Only for audio_common's AudioData with no AudioInfo beside it.
    # audio_rate: 16000
    # audio_channels: 2

    # --- The head's pose
    # auto takes the first there is of TF, IMU, pose, odometry and neck joint.
    # pose_source: imu
    # The TF frames. The room's must be continuous, so not `map`.
    # fixed_frame: odom
    # head_frame: head
    # The joint to read from joint_states, if it is not named like head_yaw or neck_pan.
    # neck_joint: head_yaw
    # For microphones that never move.
    # fixed_head: true
    # How long audio waits for a late pose, and how late the audio's stamps are against it.
    # stream.pose_wait_s: 0.25
    # stream.audio_offset_s: 0.1

    # --- The people
    # `name: azimuth_deg` for each seat. Without it, speakers are discovered.
    # seats: /home/robot/seats.yaml
    # Enrolled voices, and a pretrained model in place of the built-in embedding.
    # speaker_db: /home/robot/voices
    # speaker_model: campplus

    # --- The robot's own voice
    # The sound card's loopback channel, in place of the playback topic.
    # stream.playback_channel: 5

    # --- What is published
    # look_at turns to someone who has talked this long, and follows them in steps of this size.
    # look_after_s: 0.8
    # look_deadband_deg: 4.0
    # look_prefers_facing: true
    # The range that is published until parallax gives the real one.
    # distance_m: 1.5
    # Lower this first on a small computer.
    # speakers_rate_hz: 100.0
    # Separated audio: utterances, speech_audio and humans/voices/<id>/audio.
    # separate: true

# With capture:=true, for a card whose own rate is not the one you want:
# /**/capture:
#   ros__parameters:
#     rate: 16000
