rosbag2_bagfile_information:
  compression_format: ''
  compression_mode: ''
  custom_data:
    robot_audition_content: simulation
    robot_audition_format: '1'
  duration:
    nanoseconds: 200000000
  files:
  - duration:
      nanoseconds: 200000000
    message_count: 27
    path: bag.mcap
    starting_time:
      nanoseconds_since_epoch: 1700000000000000000
  message_count: 27
  relative_file_paths:
  - bag.mcap
  ros_distro: rosbags
  starting_time:
    nanoseconds_since_epoch: 1700000000000000000
  storage_identifier: mcap
  topics_with_message_count:
  - message_count: 21
    topic_metadata:
      name: /tf
      offered_qos_profiles: ''
      serialization_format: cdr
      type: tf2_msgs/msg/TFMessage
      type_description_hash: 
        RIHS01_e369d0f05a23ae52508854b66f6aa0437f3449d652e8cbf22d5abe85d020f087
  - message_count: 2
    topic_metadata:
      name: /audio
      offered_qos_profiles: ''
      serialization_format: cdr
      type: robot_audition/msg/Audio
      type_description_hash: 
        RIHS01_85568512654feacba1f7ec8f6ebad7c7abd94c05cfad6a7af1023f261ce1aacf
  - message_count: 1
    topic_metadata:
      name: /speakers
      offered_qos_profiles: ''
      serialization_format: cdr
      type: robot_audition/msg/SpeakerArray
      type_description_hash: 
        RIHS01_58e63a7cba22fb1659961439eff5cfa2ef3fc76fc9d9ab70d7168b941f3184ed
  - message_count: 1
    topic_metadata:
      name: /active_speaker
      offered_qos_profiles: ''
      serialization_format: cdr
      type: robot_audition/msg/Speaker
      type_description_hash: 
        RIHS01_013ce8b3178b07abb459d40e7bb0c4c7006b0884dccaf6fbf8e8847391e5fec5
  - message_count: 1
    topic_metadata:
      name: /turns
      offered_qos_profiles: ''
      serialization_format: cdr
      type: robot_audition/msg/SpeakerTurn
      type_description_hash: 
        RIHS01_4775c35da1a60f4a132da2ea032c7088bed21e8c0358c54cc57ad1524f781c4b
  - message_count: 1
    topic_metadata:
      name: /talker_pose
      offered_qos_profiles: ''
      serialization_format: cdr
      type: robot_audition/msg/TalkerPose
      type_description_hash: 
        RIHS01_0ba94c27a05f346ecd140d4090527d5ad6f6d1e3489ebcbebf7d51d7325e8fde
  version: 8
