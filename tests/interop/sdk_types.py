"""Holds requests against the types of the providers' own SDKs: `sdk_types.py FORMAT < REQUESTS.json`.

The SDKs do not check their TypedDicts when they run, so this walks them. An unknown key is an error too.
"""

import collections.abc
import json
import sys
import types
import typing

import typing_extensions
from anthropic.types.message_create_params import MessageCreateParamsStreaming
from google.genai import types as google
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

MARKS = (typing_extensions.Required, typing_extensions.NotRequired, typing.Annotated)


def check(value, hint, path):
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in MARKS:
        check(value, arguments[0], path)
    elif origin in (typing.Union, types.UnionType):
        errors = []
        for option in arguments:
            try:
                return check(value, option, path)
            except AssertionError as error:
                errors.append(str(error))
        raise AssertionError(max(errors, key=lambda error: len(error.split()[0])))
    elif origin in (typing.Literal, typing_extensions.Literal):
        assert value in arguments, f"{path} is {value!r}"
    elif typing_extensions.is_typeddict(hint):
        assert isinstance(value, dict), f"{path} is no object"
        hints = typing_extensions.get_type_hints(hint, include_extras=True)
        for key, field in hints.items():
            is_required = typing.get_origin(field) is typing_extensions.Required
            assert key in value or not is_required, f"{path} lacks {key}"
        for key, item in value.items():
            assert key in hints, f"{path} has the unknown key {key}"
            check(item, hints[key], f"{path}.{key}")
    elif origin is dict:
        assert isinstance(value, dict), f"{path} is no object"
    elif origin is not None and (origin is list or origin in vars(collections.abc).values()):
        assert isinstance(value, list), f"{path} is no list"
        for index, item in enumerate(value):
            check(item, arguments[0], f"{path}[{index}]")
    else:
        is_fit = isinstance(hint, type) and isinstance(value, (int, float) if hint is float else hint)
        assert is_fit, f"{path} is no {hint}"


def check_gemini(request):
    """Google's SDK has no types for its chat completions, so tools and calls are held against its own."""
    for tool in request["tools"]:
        google.FunctionDeclaration.model_validate(tool["function"])
    for message in request["messages"]:
        for call in message.get("tool_calls", []):
            signature = call.pop("extra_content")["google"]["thought_signature"]
            function = {"name": call["function"]["name"], "args": json.loads(call["function"]["arguments"])}
            part = {"function_call": function, "thought_signature": signature}
            google.Part.model_validate_json(json.dumps(part))


for request in json.load(sys.stdin):
    if sys.argv[1] == "gemini":
        check_gemini(request)
    formats = {"responses": ResponseCreateParamsStreaming, "anthropic": MessageCreateParamsStreaming}
    check(request, formats.get(sys.argv[1], CompletionCreateParamsStreaming), "request")
