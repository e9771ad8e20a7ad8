"""Stands between one client and a server on loopback, to delay or change what passes."""

import contextlib
import socket
import threading


@contextlib.contextmanager
def relay(port, up=bytes, down=bytes):
    """Gives its address. `up` takes each piece for the server, and `down` each from it."""

    def pump(source, sink, change):
        with contextlib.suppress(OSError):
            while data := source.recv(16 << 10):
                sink.sendall(change(data))
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    def serve(listener):
        with contextlib.suppress(OSError):
            while True:
                client, server = listener.accept()[0], socket.create_connection(("127.0.0.1", port))
                for way in [(client, server, up), (server, client, down)]:
                    threading.Thread(target=pump, args=way, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, args=[listener], daemon=True).start()
        yield f"nats://127.0.0.1:{listener.getsockname()[1]}"
        listener.shutdown(socket.SHUT_RDWR)
