"""Feetech's own SDK as the master of our emulated bus, and as the reference for our driver's frames."""

import itertools
import json
import os

import scservo_sdk as sdk
from conftest import Lab, expect, wait_until

PROTOCOL = sdk.PacketHandler(0)
OK = (sdk.COMM_SUCCESS, 0)


def open_port(path):
    port = sdk.PortHandler(str(path))
    # The SDK's own 34 ms are too few for an emulator that shares its processor.
    port.setPacketTimeout = lambda _: port.setPacketTimeoutMillis(1000)
    assert port.openPort()
    return port


def test_the_sdk_reads_and_moves_the_emulator(arm, tmp_path):
    port, calibration = open_port(tmp_path / "port"), json.loads((tmp_path / "calibration.json").read_text())
    for motor in calibration.values():
        assert PROTOCOL.ping(port, motor["id"]) == (777, *OK)
        offset, *result = PROTOCOL.read2ByteTxRx(port, motor["id"], 31)
        assert (sdk.SCS_TOHOST(offset, 11), *result) == (motor["homing_offset"], *OK)
    assert PROTOCOL.ping(port, 7)[1] == sdk.COMM_RX_TIMEOUT

    # To the left, since the bowl is in the way of the folded arm on the right.
    assert PROTOCOL.write2ByteTxRx(port, 1, 42, 1550) == OK
    goals = sdk.GroupSyncWrite(port, PROTOCOL, 42, 2)
    for servo, goal in [(5, 1500), (6, 2600)]:
        goals.addParam(servo, [sdk.SCS_LOBYTE(goal), sdk.SCS_HIBYTE(goal)])
    assert goals.txPacket() == sdk.COMM_SUCCESS
    positions = sdk.GroupSyncRead(port, PROTOCOL, 56, 2)
    for servo in range(1, 7):
        positions.addParam(servo)

    def have_arrived():
        assert positions.txRxPacket() == sdk.COMM_SUCCESS
        return all(abs(positions.getData(servo, 56, 2) - goal) < 30 for servo, goal in [(1, 1550), (5, 1500)])

    wait_until(have_arrived)
    wait_until(lambda: abs(arm.truth()["positions"][5] - 2600) < 30)
    assert arm.truth()["torque"] == [True, False, False, False, True, True]

    arm.order("overload 2")
    assert "Overload" in PROTOCOL.getRxPacketError(PROTOCOL.read2ByteTxRx(port, 2, 56)[2])
    arm.order("corrupt 1")
    assert PROTOCOL.read2ByteTxRx(port, 1, 56)[1] == sdk.COMM_RX_CORRUPT


class Tap(sdk.PortHandler):
    def clearPort(self):
        pass

    def writePort(self, packet):
        self.sent = bytes(packet)
        return len(packet)


def as_the_sdk_sends(frame):
    tap, (_, _, servo, _, instruction, address, length, *rest, _) = Tap(""), frame
    if instruction == sdk.INST_READ:
        PROTOCOL.readTx(tap, servo, address, length)
    elif instruction == sdk.INST_SYNC_READ:
        group = sdk.GroupSyncRead(tap, PROTOCOL, address, length)
        assert all(group.addParam(servo) for servo in rest)
        group.txPacket()
    else:
        group = sdk.GroupSyncWrite(tap, PROTOCOL, address, length)
        assert all(
            group.addParam(rest[at], rest[at + 1 : at + 1 + length]) for at in range(0, len(rest), length + 1)
        )
        group.txPacket()
    return tap.sent


def test_every_frame_of_our_driver_is_the_sdks_byte_for_byte(arm, tmp_path):
    arm.order("corrupt 40")
    with Lab(tmp_path).served("--robot", tmp_path / "arm.toml", "--unattended") as lab:
        expect(lab.run("act", "move_joints", '{"wrist_roll": 0.5}'), 0, "completed")
        goal = arm.truth()["goals"][4]
        expect(lab.run("torque-off", "--yes"), 0, "torque off")
    frames = {bytes.fromhex(line) for line in (tmp_path / "frames.hex").read_text().split()}
    assert {frame[4] for frame in frames} == {sdk.INST_READ, sdk.INST_SYNC_READ, sdk.INST_SYNC_WRITE}
    assert {frame[5] for frame in frames if frame[4] == sdk.INST_SYNC_WRITE} == {40, 41, 44, 48}
    assert len(frames) > 50 and all(frame == as_the_sdk_sends(frame) for frame in frames)

    # What the frames mean, too: LeRobot's count for that angle, in the SDK's order of bytes.
    assert abs(goal - (4095 / 2 + 0.5 * 4095 / 6.283185)) < 8
    entry = bytes(
        [5, 254, sdk.SCS_LOBYTE(goal), sdk.SCS_HIBYTE(goal), 0, 0, sdk.SCS_LOBYTE(1500), sdk.SCS_HIBYTE(1500)]
    )
    assert any(entry in frame for frame in frames)


def test_the_sdk_on_the_same_port_is_named_and_its_motion_withdraws_the_stop(arm, tmp_path):
    with Lab(tmp_path).served("--robot", tmp_path / "arm.toml", "--unattended") as lab:
        expect(lab.run("estop"), 0, "confirmed by arm")
        port, goals = open_port(tmp_path / "port"), itertools.cycle([3500] * 5 + [600] * 5)

        def is_withdrawn():
            for _ in range(10):
                PROTOCOL.write2ByteTxOnly(port, 5, 42, next(goals))
            status = lab.run("status").stdout
            return "UNCONFIRMED" in status and f"(process {os.getpid()}) has it open" in status

        wait_until(is_withdrawn)
        expect(lab.run("reset"), 1, "has it open")
        port.closePort()
        wait_until(lambda: lab.run("reset").returncode == 0)


def test_a_missing_permission_comes_with_its_remedy(arm, tmp_path):
    (tmp_path / "port").chmod(0)
    expect(Lab(tmp_path).check(tmp_path / "arm.toml", "unshare", "--user"), 1, "usermod -aG dialout")
