# MuJoCo's pictures of the SO-101, whose meshes come with the arms. It draws through the system's Mesa (EGL).
source tests/interop/heavy/arms.sh
covers=(watchdog/perception workspaces/model/src/so101.rs tests/interop/{mujoco_table.py,heavy/arms.sh})
export PHY_PLAIN_CAMERA="$target/debug/examples/plain_camera"
