<launch>
  <!-- The speaker tracker on a robot. See docs/ros.md.
       Besides these arguments, it takes every parameter of the tracker by its name. -->
  <arg name="namespace" default="" description="The robot's namespace"/>
  <arg name="audio" default="audio" description="The audio topic, of any supported type"/>
  <arg name="audio_info" default="audio_info" description="Its AudioInfo topic, if it needs one"/>
  <arg name="imu" default="imu" description="The topic of an IMU in the head"/>
  <arg name="joint_states" default="joint_states" description="The topic with the neck joint"/>
  <arg name="head_pose" default="head_pose" description="The topic with the head's pose"/>
  <arg name="odom" default="odom" description="The base's odometry topic"/>
  <arg name="tf" default="/tf" description="`tf` if each namespace has its own tree"/>
  <arg name="robot_speaking" default="robot_speaking" description="True while the robot talks"/>
  <arg name="playback" default="playback" description="The audio topic of the loudspeaker"/>
  <arg name="playback_info" default="playback_info" description="Its AudioInfo topic"/>
  <arg name="pose_source" default="" description="imu, gyro, tf, joint, pose, odometry or none"/>
  <arg name="head_frame" default="" description="The head's TF frame"/>
  <arg name="mics" default="" description="A preset, a microphone file or a calibration"/>
  <arg name="seats" default="" description="A seat file; without one, speakers are discovered"/>
  <arg name="params" default="$(find-pkg-share robot_audition)/config/speaker_tracker.yaml"
       description="A parameter file. What it sets wins over these arguments."/>
  <arg name="capture" default="false" description="Also read a sound card"/>
  <arg name="device" default="" description="The sound card's number, or part of its name"/>
  <arg name="channels" default="2" description="How many of its channels to read"/>
  <arg name="transcribe" default="false" description="Also transcribe each utterance"/>
  <arg name="separate" default="$(var transcribe)" description="Publish separated audio"/>
  <arg name="use_sim_time" default="false" description="Take the time from /clock"/>
  <arg name="rviz" default="false" description="Open RViz"/>

  <node pkg="robot_audition" exec="speaker_tracker" name="speaker_tracker"
        namespace="$(var namespace)" output="screen">
    <!-- An empty value stands for the parameter's default. -->
    <param name="seats" value="$(var seats)" type="str"/>
    <param name="mics" value="$(var mics)" type="str"/>
    <param name="separate" value="$(var separate)" type="str"/>
    <param name="speaker_model" value="$(var speaker_model '')" type="str"/>
    <param name="speaker_db" value="$(var speaker_db '')" type="str"/>
    <param name="global_hri_topics" value="$(var global_hri_topics '')" type="str"/>
    <param name="pose_source" value="$(var pose_source)" type="str"/>
    <param name="position_source" value="$(var position_source '')" type="str"/>
    <param name="up_axis" value="$(var up_axis '')" type="str"/>
    <param name="align_clocks" value="$(var align_clocks '')" type="str"/>
    <param name="fixed_frame" value="$(var fixed_frame '')" type="str"/>
    <param name="head_frame" value="$(var head_frame)" type="str"/>
    <param name="neck_joint" value="$(var neck_joint '')" type="str"/>
    <param name="neck_pitch_joint" value="$(var neck_pitch_joint '')" type="str"/>
    <param name="audio_rate" value="$(var audio_rate '')" type="str"/>
    <param name="audio_channels" value="$(var audio_channels '')" type="str"/>
    <param name="audio_format" value="$(var audio_format '')" type="str"/>
    <param name="playback_rate" value="$(var playback_rate '')" type="str"/>
    <param name="speakers_rate_hz" value="$(var speakers_rate_hz '')" type="str"/>
    <param name="targets_rate_hz" value="$(var targets_rate_hz '')" type="str"/>
    <param name="markers_rate_hz" value="$(var markers_rate_hz '')" type="str"/>
    <param name="distance_m" value="$(var distance_m '')" type="str"/>
    <param name="look_after_s" value="$(var look_after_s '')" type="str"/>
    <param name="look_deadband_deg" value="$(var look_deadband_deg '')" type="str"/>
    <param name="look_prefers_facing" value="$(var look_prefers_facing '')" type="str"/>
    <param name="look_at_sounds" value="$(var look_at_sounds '')" type="str"/>
    <param name="frame_prefix" value="$(var frame_prefix '')" type="str"/>
    <param name="method" value="$(var method '')" type="str"/>
    <param name="particles" value="$(var particles '')" type="str"/>
    <param name="seed" value="$(var seed '')" type="str"/>
    <param name="pose_noise_deg" value="$(var pose_noise_deg '')" type="str"/>
    <param name="start_yaw_deg" value="$(var start_yaw_deg '')" type="str"/>
    <param name="fixed_head" value="$(var fixed_head '')" type="str"/>
    <param name="stream.pose_wait_s" value="$(var stream.pose_wait_s '')" type="str"/>
    <param name="stream.audio_offset_s" value="$(var stream.audio_offset_s '')" type="str"/>
    <param name="stream.playback_channel" value="$(var stream.playback_channel '')" type="str"/>
    <param name="stream.robot_speaking_timeout_s" value="$(var stream.robot_speaking_timeout_s '')" type="str"/>
    <param name="stream.check_consistency" value="$(var stream.check_consistency '')" type="str"/>
    <param name="paper.channels" value="$(var paper.channels '')" type="str"/>
    <param name="paper.lowest_hz" value="$(var paper.lowest_hz '')" type="str"/>
    <param name="paper.highest_hz" value="$(var paper.highest_hz '')" type="str"/>
    <param name="paper.longest_period_s" value="$(var paper.longest_period_s '')" type="str"/>
    <param name="paper.peaks" value="$(var paper.peaks '')" type="str"/>
    <param name="paper.head_step_deg" value="$(var paper.head_step_deg '')" type="str"/>
    <param name="paper.seat_spread_deg" value="$(var paper.seat_spread_deg '')" type="str"/>
    <param name="paper.stay" value="$(var paper.stay '')" type="str"/>
    <param name="paper.stay_in_pitch_track" value="$(var paper.stay_in_pitch_track '')" type="str"/>
    <param name="paper.peak_spread_deg" value="$(var paper.peak_spread_deg '')" type="str"/>
    <param name="paper.all_clutter" value="$(var paper.all_clutter '')" type="str"/>
    <param name="paper.start_spread_deg" value="$(var paper.start_spread_deg '')" type="str"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
    <param from="$(var params)"/>
    <remap from="audio" to="$(var audio)"/>
    <remap from="audio_info" to="$(var audio_info)"/>
    <remap from="imu" to="$(var imu)"/>
    <remap from="joint_states" to="$(var joint_states)"/>
    <remap from="head_pose" to="$(var head_pose)"/>
    <remap from="odom" to="$(var odom)"/>
    <remap from="/tf" to="$(var tf)"/>
    <remap from="/tf_static" to="$(var tf)_static"/>
    <remap from="robot_speaking" to="$(var robot_speaking)"/>
    <remap from="playback" to="$(var playback)"/>
    <remap from="playback_info" to="$(var playback_info)"/>
  </node>

  <node pkg="robot_audition" exec="transcriber" name="transcriber" namespace="$(var namespace)"
        output="screen" if="$(var transcribe)">
    <param name="whisper_model" value="$(var whisper_model '')" type="str"/>
    <param name="language" value="$(var language '')" type="str"/>
    <param name="max_backlog_s" value="$(var max_backlog_s '')" type="str"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
    <param from="$(var params)"/>
  </node>

  <node pkg="robot_audition" exec="capture" name="capture" namespace="$(var namespace)"
        output="screen" if="$(var capture)">
    <param name="device" value="$(var device)" type="str"/>
    <param name="channels" value="$(var channels)"/>
    <param name="rate" value="$(var rate '')" type="str"/>
    <param name="frame_id" value="$(var head_frame)" type="str"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
    <param from="$(var params)"/>
    <remap from="audio" to="$(var audio)"/>
  </node>

  <!-- With `pkg`, a missing rviz2 would abort the launch. `env` finds it or prints one line. -->
  <node exec="rviz2" launch-prefix="env" namespace="$(var namespace)" output="screen"
        if="$(var rviz)" args="-d $(find-pkg-share robot_audition)/config/robot_audition.rviz">
    <remap from="/tf" to="$(var tf)"/>
    <remap from="/tf_static" to="$(var tf)_static"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
  </node>
</launch>
