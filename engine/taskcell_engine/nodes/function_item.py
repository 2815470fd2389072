"""Function Item: the Code node's forerunner, which runs JavaScript once for each item."""

from taskcell_engine.errors import ScriptError
from taskcell_engine.node import NodeRun, Outputs
from taskcell_engine.nodes.function import Function, wrapped


class FunctionItem(Function):
    name = "n8n-nodes-base.functionItem"
    default_code = "return { ...item, myNewField: 1 }"

    async def execute(self, run: NodeRun) -> Outputs:
        try:
            output = await run.script(
                wrapped(run, "$runFunctionItem"),
                run.items,
                mode="each_item",
                continue_on_error=run.continue_on_fail,
            )
        except ScriptError as error:
            if not (error.threw and run.continue_on_fail):
                raise
            # It did not compile, so it fails for every item.
            return [[run.failed(error, index) for index in range(len(run.items))]]
        return [run.decode_items(output)]


NODE = FunctionItem()
