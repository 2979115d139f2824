"""Serves OWL-ViT, which finds things in a picture by their names.

Usage: pip install torch torchvision transformers pillow; PHY_DETECTOR_TOKEN=... python open_vocabulary.py

POST /detect with `Authorization: Bearer TOKEN` and
    {"image": a PNG or JPEG in base64, "names": ["banana"], "min_score": 0.1}
gives, best first and in pixels,
    {"found": [{"name": "banana", "score": 0.4, "box": [left, top, right, bottom]}]}
"""

import argparse
import base64
import hmac
import io
import json
import os
import threading
from dataclasses import asdict, dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from PIL import Image

MAX_BYTES = 16 << 20
MAX_SIDE = 4096
MAX_NAMES = 32
MAX_NAME_LENGTH = 64
MAX_FOUND = 100
PATIENCE_S = 10
# Two boxes show the same thing if they share this much of what both cover.
SAME_THING = 0.5

Box = tuple[float, float, float, float]


@dataclass(frozen=True)
class Query:
    image: Image.Image
    names: list[str]
    min_score: float


@dataclass(frozen=True)
class Found:
    name: str
    score: float
    box: Box


def parse(body: bytes) -> Query:
    written = json.loads(body)
    if not isinstance(written, dict) or not isinstance(written.get("image"), str):
        raise ValueError("`image` is a PNG or JPEG in base64")
    names, min_score = written.get("names"), written.get("min_score", 0.1)
    if not isinstance(names, list) or not 0 < len(names) <= MAX_NAMES:
        raise ValueError(f"`names` is a list of 1 to {MAX_NAMES} texts")
    if not all(isinstance(name, str) and 0 < len(name.strip()) <= MAX_NAME_LENGTH for name in names):
        raise ValueError(f"a name has 1 to {MAX_NAME_LENGTH} letters")
    if not isinstance(min_score, int | float) or not 0 < min_score <= 1:
        raise ValueError("`min_score` is above 0, and at most 1")
    try:
        image = Image.open(io.BytesIO(base64.b64decode(written["image"])), formats=["PNG", "JPEG"])
        if max(image.size) <= MAX_SIDE:
            return Query(image.convert("RGB"), names, min_score)
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
        pass
    raise ValueError(f"`image` is no whole PNG or JPEG of up to {MAX_SIDE} pixels a side")


def area(box: Box) -> float:
    return max(box[2] - box[0], 0) * max(box[3] - box[1], 0)


def is_same(a: Box, b: Box) -> bool:
    shared = area((max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])))
    return shared > SAME_THING * (area(a) + area(b) - shared)


def distinct(candidates: list[Found]) -> list[Found]:
    """The best box of each thing. One that has two names keeps both, so that the client sees the doubt."""
    kept: list[Found] = []
    for it in sorted(candidates, key=lambda it: -it.score):
        if len(kept) == MAX_FOUND:
            break
        if area(it.box) >= 1 and not any(it.name == best.name and is_same(it.box, best.box) for best in kept):
            kept.append(it)
    return kept


class Detector:
    def __init__(self, model: str) -> None:
        # Here, since it takes seconds, and a wrong option should not wait for it.
        import transformers  # type: ignore[import-not-found]

        self.processor = transformers.OwlViTProcessor.from_pretrained(model)
        self.model = transformers.OwlViTForObjectDetection.from_pretrained(model).requires_grad_(False)
        self.lock = threading.Lock()

    def find(self, query: Query) -> list[Found]:
        prompts = [f"a photo of a {name}" for name in query.names]
        with self.lock:
            inputs = self.processor(text=[prompts], images=query.image, truncation=True, return_tensors="pt")
            outputs = self.model(**inputs)
        scores, best = outputs.logits[0].sigmoid().max(dim=-1)
        candidates = []
        for score, name, shares in zip(scores.tolist(), best.tolist(), outputs.pred_boxes[0], strict=True):
            if score >= query.min_score:
                candidates.append(Found(query.names[name], score, in_pixels(shares.tolist(), query.image)))
        return distinct(candidates)


def in_pixels(shares: list[float], image: Image.Image) -> Box:
    """The model gives a box's middle and sides, as shares of the picture."""
    x, y, wide, tall = shares

    def edge(share: float, side: int) -> float:
        return round(min(max(share, 0), 1) * side, 1)

    left, right = edge(x - wide / 2, image.width), edge(x + wide / 2, image.width)
    return left, edge(y - tall / 2, image.height), right, edge(y + tall / 2, image.height)


def handler(detector: Detector, token: str) -> type[BaseHTTPRequestHandler]:
    class Handler(BaseHTTPRequestHandler):
        timeout = PATIENCE_S

        def do_POST(self) -> None:
            status, answer = self.answer()
            body = json.dumps(answer).encode()
            try:
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)
            except ConnectionError:
                pass  # The robot was stopped, and wants it no more.

        def answer(self) -> tuple[HTTPStatus, dict[str, Any]]:
            length = self.headers.get("Content-Length", "")
            if not length.isdecimal() or len(length) > 9 or int(length) > MAX_BYTES:
                return HTTPStatus.REQUEST_ENTITY_TOO_LARGE, {"error": f"state a length of up to {MAX_BYTES}"}
            # Before any refusal, which a client that is still sending would not hear.
            body = self.rfile.read(int(length))
            given = self.headers.get("Authorization", "")
            if not hmac.compare_digest(given.encode(), f"Bearer {token}".encode()):
                return HTTPStatus.UNAUTHORIZED, {"error": "the token is wrong"}
            if self.path != "/detect":
                return HTTPStatus.NOT_FOUND, {"error": "there is only /detect"}
            try:
                query = parse(body)
            except (ValueError, RecursionError) as error:
                return HTTPStatus.BAD_REQUEST, {"error": str(error)}
            return HTTPStatus.OK, {"found": [asdict(it) for it in detector.find(query)]}

        def log_message(self, format: str, *args: Any) -> None:
            """A request's line may hold anything, so none is logged."""

    return Handler


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=8765, help="0 takes any that is free")
    parser.add_argument("--model", default="google/owlvit-base-patch32", help="an OWL-ViT's name or folder")
    parser.add_argument("--token-env", default="PHY_DETECTOR_TOKEN", help="the variable that holds the token")
    options = parser.parse_args()
    token = os.environ.get(options.token_env, "").strip()
    if not token:
        parser.error(f"set {options.token_env} to a token, here and for phy-console")
    with ThreadingHTTPServer((options.host, options.port), handler(Detector(options.model), token)) as server:
        print(f"listening on http://{options.host}:{server.server_port}", flush=True)
        server.serve_forever()


if __name__ == "__main__":
    main()
