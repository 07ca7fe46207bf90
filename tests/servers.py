"""Real servers on 127.0.0.1."""

import socket
import socketserver
import threading
import time
from contextlib import contextmanager, suppress


def wait_for(condition, job=None):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline and (job is None or job.poll() is None)
        time.sleep(0.005)


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def remote_contents(s3, prefix):
    return {path.removeprefix(f"{prefix}/"): s3.cat_file(path) for path in s3.find(prefix)}


@contextmanager
def workers(count):
    """A Dask scheduler, and workers in processes of their own, which are started again if they die."""
    import dask
    from distributed import Client, LocalCluster

    addresses = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with (
        # By default, a worker is closed for good if it is down again 15 seconds after it was first lost.
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"}),
        LocalCluster(n_workers=count, threads_per_worker=1, **addresses) as local,
        Client(local, set_as_default=False) as client,
    ):
        yield client


@contextmanager
def relay(address):
    """Another address for a server, and the sizes of what has passed through it, either way. Its end cuts the lines."""
    (scheme, _, port), sizes, lines = address.split(":"), [], []

    def pump(source, target):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                sizes.append(len(data))
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    def serve(near, *_):
        lines.append(near)
        with socket.create_connection(("127.0.0.1", int(port))) as far:
            threading.Thread(target=pump, args=(near, far), daemon=True).start()
            pump(far, near)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), serve) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"{scheme}://127.0.0.1:{server.server_address[1]}", sizes
        finally:
            server.shutdown()
            for line in lines:
                with suppress(OSError):
                    line.shutdown(socket.SHUT_RDWR)
