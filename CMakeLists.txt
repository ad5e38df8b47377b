# colcon builds the whole package from this file; setup.py uses it for the messages alone.
cmake_minimum_required(VERSION 3.20)
project(beamckm_ros)

find_package(ament_cmake REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(std_msgs REQUIRED)

file(GLOB messages RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS msg/*.msg)
rosidl_generate_interfaces(${PROJECT_NAME} ${messages} DEPENDENCIES builtin_interfaces std_msgs)

# The ROS wheels name header folders of the machine that built them, which CMake refuses.
foreach(package builtin_interfaces std_msgs)
  set(target ${package}::${package}__rosidl_generator_py)
  get_target_property(folders ${target} INTERFACE_INCLUDE_DIRECTORIES)
  if(folders)
    list(FILTER folders EXCLUDE REGEX "^/opt/python/")
    set_property(TARGET ${target} PROPERTY INTERFACE_INCLUDE_DIRECTORIES ${folders})
  endif()
endforeach()

set(python_package ${PYTHON_INSTALL_DIR}/${PROJECT_NAME})
# The recorder stores these definitions in each bag.
install(FILES ${messages} DESTINATION ${python_package}/msg)
# rosidl has made the Python package already, so the sources go in beside the messages.
install(DIRECTORY ${PROJECT_NAME}/ DESTINATION ${python_package}
  PATTERN "*.pyc" EXCLUDE PATTERN "*.nb?" EXCLUDE PATTERN "*.so" EXCLUDE
  PATTERN "*/${PROJECT_NAME}/msg/*" EXCLUDE)
install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME} PATTERN "*.pyc" EXCLUDE)
install(PROGRAMS scripts/beamckm DESTINATION bin)
install(PROGRAMS scripts/beamckm DESTINATION lib/${PROJECT_NAME})

ament_export_dependencies(rosidl_default_runtime)
ament_package()
