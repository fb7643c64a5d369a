"""A Python that has its libraries loaded already, for tests that run the recipe's scripts.

A run starts a dozen processes, and on a tiny corpus nearly all their time goes on imports. Here
each `python -m asrdnn` is a fork of one server, with the caller's arguments, environment, folder
and open files. It is no child of the caller, so signals, limits and imports need the real Python.
"""

import json
import os
import socket
import sys

FILES = (0, 1, 2, 18, 19)  # the last two are the pipes of steps/begin.sh
LOADED = (
    *("numba", "asrdnn.cli.main", "asrdnn.cli.recipe", "asrdnn.cli.results", "asrdnn.cli.use"),
    *("asrdnn.runner.companion", "asrdnn.migrations.adoption", "asrdnn.nnet.layerwise"),
    *("asrdnn.results.report", "asrdnn.studies.grid", "asrdnn.search.word_decoder"),
)


def call(address, *arguments):
    files = [number for number in FILES if os.path.exists(f"/dev/fd/{number}")]
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(address)
        socket.send_fds(server, [b"."], files)
        request = [files, arguments[arguments.index("asrdnn") :], dict(os.environ), os.getcwd()]
        server.sendall(json.dumps(request).encode() + b"\n")
        return server.recv(1)[0]


def answer(caller):
    received = socket.recv_fds(caller, 1, len(FILES))[1]
    files, sys.argv, variables, folder = json.loads(caller.makefile().readline())
    if child := os.fork():
        caller.send(bytes([os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) % 256]))
        os._exit(0)
    for own, number in zip(received, files, strict=True):
        os.dup2(own, number)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    sys.executable = variables["ASRDNN_PYTHON"]
    try:
        sys.modules["asrdnn.cli.main"].main()
    except SystemExit as end:
        sys.stdout.flush()
        os._exit(end.code)


def serve(address):
    """Until its standard input is closed."""
    import gc
    import select
    from contextlib import suppress
    from importlib import import_module

    for name in LOADED:
        import_module(name)
    gc.freeze()
    with socket.create_server(address, family=socket.AF_UNIX) as server:
        print("ready", flush=True)
        while sys.stdin not in select.select([server, sys.stdin], [], [])[0]:
            with server.accept()[0] as caller:
                if not os.fork():
                    answer(caller)
    with suppress(ChildProcessError):
        while os.wait():
            pass


if __name__ == "__main__":
    sys.exit(call(*sys.argv[1:]) if sys.argv[2:] else serve(sys.argv[1]))
