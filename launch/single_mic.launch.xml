<launch>
  <!-- A talker's position and orientation from one microphone. See docs/single-mic.md.
       Besides these arguments, it takes every parameter of the node by its name. -->
  <arg name="model" description="A model file from `single-mic enroll` or `train`"/>
  <arg name="namespace" default="" description="The robot's namespace"/>
  <arg name="audio" default="audio" description="The audio topic, of any supported type"/>
  <arg name="audio_info" default="audio_info" description="Its AudioInfo topic, if it needs one"/>
  <arg name="imu" default="imu" description="The topic of an IMU in the head"/>
  <arg name="joint_states" default="joint_states" description="The topic with the neck joint"/>
  <arg name="head_pose" default="head_pose" description="The topic with the head's pose"/>
  <arg name="odom" default="odom" description="The base's odometry topic"/>
  <arg name="tf" default="/tf" description="`tf` if each namespace has its own tree"/>
  <arg name="robot_speaking" default="robot_speaking" description="True while the robot talks"/>
  <arg name="pose_source" default="" description="imu, gyro, tf, joint, pose, odometry or none"/>
  <arg name="head_frame" default="" description="The microphone's TF frame"/>
  <arg name="markers" default="markers" description="The topic to draw on"/>
  <arg name="single_mic_params" default="$(find-pkg-share robot_audition)/config/single_mic.yaml"
       description="A parameter file. What it sets wins over these arguments."/>
  <arg name="capture" default="false" description="Also read a sound card"/>
  <arg name="device" default="" description="The sound card's number, or part of its name"/>
  <arg name="channels" default="1" description="How many of its channels to read"/>
  <arg name="use_sim_time" default="false" description="Take the time from /clock"/>

  <node pkg="robot_audition" exec="single_mic" name="single_mic" namespace="$(var namespace)"
        output="screen">
    <!-- An empty value stands for the parameter's default. -->
    <param name="model" value="$(var model)" type="str"/>
    <param name="channel" value="$(var channel '')" type="str"/>
    <param name="longest_utterance_s" value="$(var longest_utterance_s '')" type="str"/>
    <param name="enrolled_yaw_deg" value="$(var enrolled_yaw_deg '')" type="str"/>
    <param name="enrolled_pitch_deg" value="$(var enrolled_pitch_deg '')" type="str"/>
    <param name="head_tolerance_deg" value="$(var head_tolerance_deg '')" type="str"/>
    <param name="marker_distance_m" value="$(var marker_distance_m '')" type="str"/>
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
    <param name="use_sim_time" value="$(var use_sim_time)"/>
    <param from="$(var single_mic_params)"/>
    <remap from="audio" to="$(var audio)"/>
    <remap from="audio_info" to="$(var audio_info)"/>
    <remap from="imu" to="$(var imu)"/>
    <remap from="joint_states" to="$(var joint_states)"/>
    <remap from="head_pose" to="$(var head_pose)"/>
    <remap from="odom" to="$(var odom)"/>
    <remap from="/tf" to="$(var tf)"/>
    <remap from="/tf_static" to="$(var tf)_static"/>
    <remap from="robot_speaking" to="$(var robot_speaking)"/>
    <remap from="markers" to="$(var markers)"/>
  </node>

  <node pkg="robot_audition" exec="capture" name="capture" namespace="$(var namespace)"
        output="screen" if="$(var capture)">
    <param name="device" value="$(var device)" type="str"/>
    <param name="channels" value="$(var channels)"/>
    <param name="rate" value="$(var rate '')" type="str"/>
    <param name="frame_id" value="$(var head_frame)" type="str"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
    <remap from="audio" to="$(var audio)"/>
  </node>
</launch>
