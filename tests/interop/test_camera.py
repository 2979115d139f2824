"""ffmpeg as a camera: a command that prints one picture, and an MJPEG server."""

import base64
import http.server
import io
import json
import os
import threading

import pytest
from conftest import Lab, expect, free_port, running, wait_until
from PIL import Image

RED = [
    os.environ["PHY_FFMPEG"],
    "-v",
    "error",
    "-re",
    "-f",
    "lavfi",
    "-i",
    "color=red:size=1920x1080:rate=10",
]


def film(folder, camera):
    file = folder / "arm.toml"
    file.write_text(file.read_text().replace('command = ["cat", "view.png"]', camera))
    return file


def assert_red(folder, count):
    pictures = [Image.open(path) for path in (folder / "ws/evidence").glob("*.png")]
    assert len(pictures) == count
    for picture in pictures:
        red, green, blue = picture.getpixel((480, 270))
        assert picture.size == (960, 540) and red > 240 and green + blue < 20


@pytest.mark.parametrize("form", [["-f", "mjpeg"], ["-f", "image2pipe", "-c:v", "png"]])
def test_a_command(arm, tmp_path, form):
    file = film(tmp_path, f"timeout_s = 30\ncommand = {json.dumps([*RED, '-frames:v', '1', *form, '-'])}")
    with Lab(tmp_path).served("--robot", file, "--unattended") as lab:
        expect(lab.run("act", "observe"), 0, "completed")
    assert_red(tmp_path, 2)


def test_an_mjpeg_stream(arm, tmp_path):
    url = f"http://127.0.0.1:{free_port()}/stream"
    file = film(tmp_path, f"timeout_s = 30\nurl = '{url}'")
    with running([*RED, "-f", "mpjpeg", "-listen", "1", url]):
        wait_until(lambda: "the camera gives a picture" in Lab(tmp_path).check(file).stdout)


def test_a_snapshot_behind_a_password_which_no_message_repeats(arm, tmp_path):
    jpeg = io.BytesIO()
    Image.new("RGB", (1920, 1080), "red").save(jpeg, "JPEG", progressive=True)

    class Camera(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            is_known = self.headers["Authorization"] == "Basic " + base64.b64encode(b"me:sesame").decode()
            self.send_response(200 if is_known else 401)
            self.end_headers()
            self.wfile.write(jpeg.getvalue() if is_known else b"")

    server = http.server.HTTPServer(("127.0.0.1", 0), Camera)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    file = film(tmp_path, f"url = 'http://me:sesame@127.0.0.1:{server.server_port}/?key=sesame'")
    with Lab(tmp_path).served("--robot", file, "--unattended") as lab:
        expect(lab.run("act", "observe"), 0, "completed")
        server.shutdown()
        server.server_close()
        expect(lab.run("act", "observe"), 0, "completed")
        wait_until(lambda: "the camera gives no picture" in lab.run("status").stdout)
        assert "sesame" not in lab.run("status").stdout
    assert_red(tmp_path, 2)
    assert not [
        path for path in (tmp_path / "ws").rglob("*") if path.is_file() and b"sesame" in path.read_bytes()
    ]
