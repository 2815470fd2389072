"""A script's `helpers`. n8n carries them out, with its own network access and file storage."""

import base64
from functools import partial
from typing import Literal

import msgspec

from taskcell import HostError, codec
from taskcell_engine.host_calls import FOR_SCRIPTS, Bytes, HostFunction
from taskcell_engine.n8n_runner.channel import Channel

_NAMES = tuple(name for name in FOR_SCRIPTS if name.startswith("helpers."))


class _Buffer(msgspec.Struct, forbid_unknown_fields=True):
    """Bytes, as they travel to and from n8n."""

    type: Literal["Buffer"]
    data: list[int]


def helper_functions(channel: Channel) -> dict[str, HostFunction]:
    return {name: partial(_call, channel, name) for name in _NAMES}


async def _call(channel: Channel, name: str, *arguments: object) -> object:
    response = await channel.call(name, [_with_buffers(argument) for argument in arguments])
    if response.status != "success":
        raise _failure(name, codec.decode(bytes(response.data)))
    try:
        return Bytes(bytes(msgspec.json.decode(response.data, type=_Buffer).data))
    except ValueError:
        return response.data


def _with_buffers(value: object) -> object:
    match value:
        case {"$base64": str(content), **others} if not others:
            return _Buffer("Buffer", list(base64.b64decode(content)))
        case dict():
            return {key: _with_buffers(part) for key, part in value.items()}
        case list():
            return [_with_buffers(part) for part in value]
    return value


def _failure(name: str, error: object) -> HostError:
    """n8n sends an error's own keys, so a plain one arrives with neither name nor message."""
    fields = error if isinstance(error, dict) else {"message": error}
    message = fields.get("message") or f"{name} failed in n8n, which did not say why"
    details = {key: fields[key] for key in fields if key not in ("name", "message", "stack")}
    return HostError(str(fields.get("name") or "Error"), str(message), details)
