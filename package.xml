<?xml version="1.0"?>
<package format="3">
  <name>robot_audition</name>
  <version>0.1.0</version>
  <description>Hearing for a robot head: who is speaking, and where, while the head turns</description>
  <maintainer email="maintainers@example.org">The robot_audition project</maintainer>
  <license>Apache-2.0</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>rosidl_default_generators</buildtool_depend>

  <depend>builtin_interfaces</depend>
  <depend>geometry_msgs</depend>
  <depend>std_msgs</depend>

  <!-- The Python libraries come from pip (see setup.cfg): rosdep has no key for some of them.
       These are for pip's environment, its builds from source, and the sound card. -->
  <build_depend>python3-dev</build_depend>
  <build_depend>python3-venv</build_depend>
  <exec_depend>portaudio19-dev</exec_depend>

  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>launch_xml</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>rosidl_default_runtime</exec_depend>
  <exec_depend>rviz2</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>

  <member_of_group>rosidl_interface_packages</member_of_group>

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
