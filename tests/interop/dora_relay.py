"""A Dora node that stands for the network to one robot. While the file `cut` exists, nothing passes."""

from pathlib import Path

from dora import Node

node = Node()
for event in node:
    if event["type"] == "STOP":
        break
    if event["type"] == "INPUT" and event["id"] != "tick" and not Path("cut").exists():
        node.send_output(event["id"], event["value"])
