# Parameters for single_mic.launch.xml. Copy this file, remove the # before what you want to set,
# and pass it as single_mic_params:=FILE. docs/settings.md lists every parameter.
/**/single_mic:
  ros__parameters:
    # rcl rejects an empty section. This is its default, and hides no launch argument.
    start_type_description_service: true

    # Continuous speech gets a prediction this often. Longer utterances are more accurate.
    # longest_utterance_s: 3.6
    # The microphone that was enrolled, if the topic orders its channels differently.
    # channel: 0

    # --- The pose in which the head was enrolled. Default: its pose when the node starts.
    # enrolled_yaw_deg: 0.0
    # enrolled_pitch_deg: 0.0
    # head_tolerance_deg: 10.0

    # The distance at which a position is drawn, if the manifest had no distance_m.
    # marker_distance_m: 1.5
