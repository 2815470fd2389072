"""What taskcell is timed against. Each runs in a process of its own and prints one number."""

import marshal
import os
import subprocess
import sys
import time
from pathlib import Path

from bench.scoring import median_ms


def measure(name: str, given: bytes = b"") -> float:
    command = [sys.executable, "-m", "bench.baselines", name]
    return float(subprocess.check_output(command, input=given))


def bubblewrap_ms(*command: str | Path) -> float:
    jail = ["bwrap", "--unshare-all", "--die-with-parent", "--clearenv", "--ro-bind", "/", "/"]
    return median_ms(lambda: subprocess.run([*jail, *command], check=True), 100)


def sandlock_fork_ms() -> float:
    from sandlock import Sandbox

    readable = ["/usr", "/lib", sys.base_prefix]
    sandbox = Sandbox(fs_readable=readable, init_fn=lambda: None, work_fn=lambda _: None)

    def fork() -> None:
        assert len(sandbox.fork(1).pids) == 1

    return median_ms(fork, 100)


def bare_forks_per_second() -> float:
    """Fork, confine and reap, in a process that has loaded what the fork server has."""
    from taskcell_runner.inside.confine import Confinement
    from taskcell_runner.inside.python import cell

    confinement = Confinement(marshal.loads(sys.stdin.buffer.read()))
    cell.preload([])
    confinement.apply_to_fork_server()
    channel, stderr = os.pipe()
    began, count = time.perf_counter(), 2000
    for _ in range(count):
        if not (pid := os.fork()):
            confinement.apply_to_cell(channel, stderr)
            os._exit(0)
        assert os.waitpid(pid, 0)[1] == 0
    return count / (time.perf_counter() - began)


def grpc_echoes_per_second() -> float:
    """One grpc.aio stream to another process, with 16 messages in flight."""
    import asyncio

    import grpc

    async def call(address: str, count: int = 20_000) -> float:
        async with grpc.aio.insecure_channel(address) as channel:
            stream = channel.stream_stream("/bench/Echo")(wait_for_ready=True)
            for _ in range(16):
                await stream.write(b"x" * 100)
            began = time.perf_counter()
            for _ in range(count):
                await stream.write(await stream.read())
            return count / (time.perf_counter() - began)

    command = [sys.executable, "-m", "bench.baselines", "serve_echo"]
    with subprocess.Popen(command) as server:
        try:
            return asyncio.run(call(f"unix-abstract:echo-{server.pid}"))
        finally:
            server.kill()


def serve_echo() -> None:
    import asyncio
    from collections.abc import AsyncIterator

    import grpc

    async def echo(requests: AsyncIterator[bytes], _: object) -> AsyncIterator[bytes]:
        async for request in requests:
            yield request

    async def serve() -> None:
        methods = {"Echo": grpc.stream_stream_rpc_method_handler(echo)}
        server = grpc.aio.server(handlers=[grpc.method_handlers_generic_handler("bench", methods)])
        server.add_insecure_port(f"unix-abstract:echo-{os.getpid()}")
        await server.start()
        await server.wait_for_termination()

    asyncio.run(serve())


if __name__ == "__main__":
    print(globals()[sys.argv[1]]())
