cmake_minimum_required(VERSION 3.20)
project(robot_audition)

find_package(ament_cmake REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(std_msgs REQUIRED)

file(GLOB interfaces CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} msg/*.msg srv/*.srv)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces}
  DEPENDENCIES builtin_interfaces geometry_msgs std_msgs)

# The generator has already installed a Python package of this name, with its own __init__.py.
# Our modules and their data go beside it.
set(package_dir ${PYTHON_INSTALL_DIR}/${PROJECT_NAME})
file(GLOB entries CONFIGURE_DEPENDS ${PROJECT_NAME}/[a-z]*)
foreach(entry ${entries})
  if(IS_DIRECTORY ${entry})
    install(DIRECTORY ${entry} DESTINATION ${package_dir}
      PATTERN __pycache__ EXCLUDE PATTERN msg EXCLUDE)
  else()
    install(FILES ${entry} DESTINATION ${package_dir})
  endif()
endforeach()
# In the source tree this is a link, which would dangle once installed.
install(DIRECTORY msg DESTINATION ${package_dir}/io)

function(install_executable name module)
  # Executable already in the build directory, which is all that --symlink-install links to.
  configure_file(scripts/executable.py.in executables/${name} @ONLY USE_SOURCE_PERMISSIONS)
  install(PROGRAMS ${PROJECT_BINARY_DIR}/executables/${name} DESTINATION lib/${PROJECT_NAME})
endfunction()

foreach(node capture come_here play simulated_base simulated_neck single_mic speaker_tracker
    transcriber)
  install_executable(${node} ros.${node})
endforeach()
install_executable(robot-audition cli.main)

install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME})

ament_export_dependencies(rosidl_default_runtime)
ament_package()
