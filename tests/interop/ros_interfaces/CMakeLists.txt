# Builds the folder that PACKAGE names with rosidl. The goals and SpeedLimit are restated from Nav2 and control_msgs;
# results and feedback, which the driver does not read, are cut short.
cmake_minimum_required(VERSION 3.20)
project(${PACKAGE} C CXX)
foreach(needed ament_cmake rosidl_cmake rosidl_generator_type_description rosidl_generator_c rosidl_generator_cpp
    rosidl_typesupport_fastrtps_cpp rosidl_typesupport_fastrtps_c rosidl_typesupport_introspection_c
    rosidl_typesupport_c rosidl_generator_py geometry_msgs trajectory_msgs)
  find_package(${needed} REQUIRED)
endforeach()
file(GLOB_RECURSE definitions RELATIVE ${CMAKE_SOURCE_DIR} *.msg *.action)
rosidl_generate_interfaces(${PACKAGE} ${definitions} DEPENDENCIES geometry_msgs trajectory_msgs)
ament_package()
