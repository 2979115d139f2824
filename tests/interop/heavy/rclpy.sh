# rclpy on Fast DDS. rosidl generates the types of Nav2 and control_msgs, which have no wheels.
# The wheels name no author, so each is pinned and serves only tests.
covers=(
  watchdog/{drivers,hal,skills} watchdog/src/{hardware,standby,ingress/stream.rs,gate/chunks.rs}
  console/python/src/phy_console/link.py tests/interop/{rclpy_robot.py,ros_interfaces,test_ros2.py}
)
export PHY_RCLPY_PYTHON="$cache/rclpy/bin/python"

install() {
  local rclpy="$cache/rclpy" rclpy_sum package sources
  rclpy_sum="$(find tests/interop/ros_interfaces -type f | sort | xargs cat | cksum)"
  [ "$(cat "$rclpy/installed" 2>/dev/null)" != "$rclpy_sum" ] || return 0
  conda_install "$rclpy" python python=3.12 pip
  "$PHY_RCLPY_PYTHON" -m pip install --quiet --disable-pip-version-check --prefer-binary \
    --requirement tests/interop/ros_interfaces/requirements.txt
  # The wheels name the Python of the machine that built them.
  sed -i "s|/opt/python/cp312-cp312|$rclpy|g" "$rclpy"/share/*_{msgs,interfaces}/cmake/*.cmake
  for package in control_msgs nav2_msgs; do
    sources="$rclpy/sources/$package"
    rm -rf "$sources" "$sources.build"
    mkdir -p "$sources"
    cp -r tests/interop/ros_interfaces/{CMakeLists.txt,"$package"/*} "$sources"
    sed "s/PACKAGE/$package/" tests/interop/ros_interfaces/package.xml >"$sources/package.xml"
    (
      export PATH="$rclpy/bin:$PATH" AMENT_PREFIX_PATH="$rclpy"
      cmake -S "$sources" -B "$sources.build" -G Ninja -Wno-author --log-level=ERROR -DPACKAGE="$package" -DBUILD_TESTING=OFF \
        -DCMAKE_PREFIX_PATH="$rclpy" -DCMAKE_INSTALL_PREFIX="$rclpy" -DPython3_EXECUTABLE="$PHY_RCLPY_PYTHON"
      cmake --build "$sources.build" --parallel 2 --target install >"$sources.log" || { tail -40 "$sources.log"; exit 1; }
    )
  done
  echo "$rclpy_sum" >"$rclpy/installed"
}
