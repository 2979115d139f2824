"""PhyAgentOS 1.1.1, unchanged, works through our gateway, which it starts. A script plays its model."""

import base64
import contextlib
import io
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.request import urlopen

from conftest import Lab, free_port, wait_until
from PIL import Image

PACKER = Path(__file__).parents[2] / "scripts/phyagentos_skill.py"
CRITERION = "the dog stands at (1, -1.5)"


def agent_script(seen):
    """Yields each tool call, and is sent what came of it."""
    activation = yield "activate_skill", {"name": "phy-console"}
    verification = {"mode": "enforce", "goal": "walk over", "success_criteria": [CRITERION]}
    task = yield (
        "forge_task_create",
        {
            "task_description": "walk over",
            "activation_id": activation["activation"]["activation_id"],
            "verification": verification,
        },
    )
    ids = {"task_id": task["data"]["task_id"]}
    walk = {**ids, "tool_id": "dog.navigate_to"}
    seen["refusal"] = yield "forge_tool_start_action", {**walk, "arguments": {"x": 99, "y": 0}}
    begun = yield "forge_tool_start_action", {**walk, "arguments": {"x": 1, "y": -1.5}}
    invocation = {**ids, "invocation_id": begun["data"]["invocation_id"]}
    result = f"http://127.0.0.1:{seen['port']}/invocations/{invocation['invocation_id']}/result"
    wait_until(lambda: json.load(urlopen(result))["data"]["status"] == "available")
    yield "forge_tool_action_result", invocation
    seen["task"] = (yield "forge_task_finalize", ids)["data"]


@contextlib.contextmanager
def scripted_model(seen):
    script = agent_script(seen)

    def reply(request):
        last = request["messages"][-1]
        if not request.get("tools"):
            parts = last["content"] if isinstance(last["content"], list) else []
            seen["pictures"] += [part["image_url"]["url"] for part in parts if part["type"] == "image_url"]
            criteria = [{"criterion": CRITERION, "status": "satisfied", "evidence_refs": []}]
            verdict = {"verdict": "success", "criteria": criteria, "reason": "scripted", "lesson": "none"}
            return {"content": json.dumps(verdict)}
        seen["heard"].append(last["content"])
        try:
            name, arguments = script.send(json.loads(last["content"]) if last["role"] == "tool" else None)
        except (StopIteration, KeyError, ValueError):
            return {"content": "That is all."}
        function = {"name": name, "arguments": json.dumps(arguments)}
        return {
            "tool_calls": [{"id": f"call_{len(seen['heard'])}", "type": "function", "function": function}]
        }

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            message = reply(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            reason = "tool_calls" if "tool_calls" in message else "stop"
            choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": reason}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(
                json.dumps({"id": "x", "object": "chat.completion", "choices": [choice]}).encode()
            )

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port
        server.shutdown()


def test_its_agent_goes_on_after_a_refusal_and_has_its_task_verified_by_images(tmp_path):
    lab, bundle = Lab(tmp_path), tmp_path / "skill.tar.gz"
    seen = {"port": free_port(), "pictures": [], "heard": []}
    path = f"{os.environ['PHY_PAOS_BIN']}:{os.environ['PATH']}"
    environment = {**lab.environment, "PATH": path, "LITELLM_LOCAL_MODEL_COST_MAP": "True"}

    def run(*command):
        ran = subprocess.run(
            command, env=environment, cwd=tmp_path, capture_output=True, text=True, input="", timeout=200
        )
        assert ran.returncode == 0, ran.stdout + ran.stderr
        return ran.stdout

    with lab.served():
        pass
    options = ["--port", str(seen["port"]), "--binary", os.environ["PHY_CONSOLE"]]
    evidence = json.loads(run(sys.executable, PACKER, tmp_path / "ws", bundle, *options))
    with scripted_model(seen) as port, contextlib.ExitStack() as cleanup:
        agents = {
            "defaults": {"model": "scripted", "provider": "custom"},
            "verification": {"servicePort": free_port()},
            "evolution": {"enabled": False},
        }
        providers = {"custom": {"apiKey": "none", "apiBase": f"http://127.0.0.1:{port}/v1"}}
        (tmp_path / ".PhyAgentOS").mkdir()
        (tmp_path / ".PhyAgentOS/config.json").write_text(
            json.dumps({"agents": agents, "providers": providers, **evidence})
        )
        run("paos", "skill", "install", "--local", "--yes", bundle)
        for command in [["dora", "destroy"], ["paos", "skill", "stop", "--force", "phy-console"]]:
            cleanup.callback(subprocess.run, command, env=environment, cwd=tmp_path, timeout=60)
        run("paos", "skill", "start", "phy-console", "--profile", "default")
        said = run("paos", "agent", "--message", "Send the dog to 1, -1.5.")
        assert "task" in seen, (said, seen["heard"][-1:])
        run("paos", "skill", "stop", "phy-console")
        wait_until(lambda: "watchdog  absent" in lab.run("status").stdout)

    task = seen["task"]
    refused, walked = task["revisions"][0]["execution_records"]
    assert "refused by the critic" in json.dumps(seen["refusal"])
    assert (refused["rejected_before_dispatch"], walked["status"]) == (True, "succeeded")
    assert (task["status"], task["evidence_errors"]) == ("succeeded", []), task
    # Each robot's, before and after. At least the dog sees something else afterwards.
    robots = len(evidence["forge"]["evidence"]["requiredImageSources"])
    assert len(seen["pictures"]) == 2 * robots and len(set(seen["pictures"])) > robots
    for picture in seen["pictures"]:
        Image.open(io.BytesIO(base64.b64decode(picture.split(",")[1]))).verify()
    status = json.loads(lab.run("status", "--json").stdout)
    x, y, _ = next(robot["pose"] for robot in status["robots"] if robot["id"] == "dog")
    assert abs(x - 1) < 0.1 and abs(y + 1.5) < 0.1
