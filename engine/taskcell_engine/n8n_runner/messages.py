"""What n8n sends. Whatever a script may never look at stays as unparsed JSON."""

import re
from typing import Literal, TypeAlias, get_args

import msgspec
from msgspec import Raw, Struct, field

from taskcell.codec import mend_surrogates

_NO_ITEMS = Raw(b"[]")
_EMPTY = Raw(b"{}")


class _Part(Struct, rename="camel"):
    pass


class Chunk(_Part):
    start_index: int
    count: int


class TaskSettings(_Part):
    node_mode: Literal["runOnceForAllItems", "runOnceForEachItem", "runCode"]
    code: str = ""
    continue_on_fail: bool = False
    # For JavaScript only.
    additional_properties: dict[str, Raw] = {}
    chunk: Chunk | None = None
    # For Python only.
    items: Raw = _NO_ITEMS
    query: Raw = Raw()
    workflow_id: str | int | None = None


class Origin(_Part):
    previous_node: str
    previous_node_output: int | None = None
    previous_node_run: int | None = None


class _Origins(_Part):
    main: list[Origin | None] = []


class _Inputs(_Part):
    main: list[Raw] = []


class _WorkflowSettings(_Part):
    timezone: str | None = None


class _Workflow(_Part):
    id: str | int | None = None
    name: str | None = None
    active: bool | None = None
    nodes: Raw = _NO_ITEMS
    connections: Raw = _EMPTY
    settings: _WorkflowSettings | None = None
    static_data: Raw = _EMPTY


class _Node(_Part):
    name: str
    type_version: int | float = 1
    id: str | int | None = None
    webhook_id: str | None = None


class _ResultData(_Part):
    run_data: dict[str, Raw] = {}
    pin_data: dict[str, Raw] | None = None
    metadata: dict[str, str] | None = None


class _ExecutionData(_Part):
    context_data: Raw = _EMPTY


class _RunExecutionData(_Part):
    result_data: _ResultData = field(default_factory=_ResultData)
    execution_data: _ExecutionData | None = None
    resume_token: str | None = None


class _AdditionalData(_Part):
    execution_id: str | None = None
    evaluation_run_id: str | None = None
    variables: Raw = _EMPTY
    webhook_waiting_base_url: str = ""
    form_waiting_base_url: str = ""


class _Environment(_Part):
    env: dict[str, str] = {}
    is_env_access_blocked: bool = True


class TaskData(_Part):
    """The answer to a data request. Only the input, runs and `env` depend on what was asked."""

    workflow: _Workflow
    node: _Node
    mode: str = "manual"
    run_index: int = 0
    input_data: _Inputs = field(default_factory=_Inputs)
    connection_input_source: _Origins | None = None
    run_execution_data: _RunExecutionData = field(default_factory=_RunExecutionData)
    additional_data: _AdditionalData = field(default_factory=_AdditionalData)
    env_provider_state: _Environment = field(default_factory=_Environment)

    @property
    def items(self) -> bytes:
        inputs = self.input_data.main
        return bytes(inputs[0] if inputs and inputs[0] != Raw(b"null") else _NO_ITEMS)

    @property
    def origin(self) -> Origin | None:
        origins = self.connection_input_source
        return origins.main[0] if origins and origins.main else None


class InfoRequest(_Part, tag="broker:inforequest"):
    pass


class Registered(_Part, tag="broker:runnerregistered"):
    pass


class Drain(_Part, tag="broker:drain"):
    pass


class OfferAccept(_Part, tag="broker:taskofferaccept"):
    task_id: str
    offer_id: str


class Start(_Part, tag="broker:tasksettings"):
    task_id: str
    settings: TaskSettings


class Cancel(_Part, tag="broker:taskcancel"):
    task_id: str


class DataResponse(_Part, tag="broker:taskdataresponse"):
    task_id: str
    request_id: str
    data: TaskData


class RpcResponse(_Part, tag="broker:rpcresponse"):
    task_id: str
    call_id: str
    status: str
    data: Raw = Raw(b"null")


Message: TypeAlias = (
    InfoRequest | Registered | Drain | OfferAccept | Start | Cancel | DataResponse | RpcResponse
)


class Unreadable(Struct):
    """A message of a known type that cannot be decoded. Its task must not be left to time out."""

    task_id: str
    reason: str


_decoder: msgspec.json.Decoder[Message] = msgspec.json.Decoder(Message)
_TYPES = {kind.__struct_config__.tag for kind in get_args(Message)}
_HEAD = re.compile(rb'\{\s*"type":\s*"([\w:]+)",\s*"taskId":\s*"([\w-]+)"')


def decode(data: bytes) -> Message | Unreadable | None:
    """None for a message that is no concern of ours."""
    try:
        return _parse(data)
    except (msgspec.DecodeError, RecursionError) as error:
        if not (head := _HEAD.match(data)) or head[1].decode() not in _TYPES:
            return None
        is_deep = isinstance(error, RecursionError)
        return Unreadable(head[2].decode(), "it is nested too deeply" if is_deep else str(error))


def _parse(data: bytes) -> Message:
    try:
        return _decoder.decode(data)
    except msgspec.DecodeError:
        return _decoder.decode(mend_surrogates(data))
