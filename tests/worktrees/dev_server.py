"""`dev_server.py [ipv6] [stubborn] [detached]`: serves its environment as JSON on $PORT.

/health answers 503 while the file `sick` is in its folder.
"""

import json
import os
import signal
import socket
import sys

if "detached" in sys.argv:  # as a daemon: another session, no parent, and nothing inherited
    if os.fork():
        signal.pause()
    os.setsid()
    if os.fork():
        os._exit(0)
    rest = [word for word in sys.argv if word != "detached"]
    os.execve(sys.executable, [sys.executable, "-I", "-S", *rest], {"PORT": os.environ["PORT"]})
if "stubborn" in sys.argv:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)

family, host = (socket.AF_INET6, "::1") if "ipv6" in sys.argv else (socket.AF_INET, "127.0.0.1")
with socket.create_server((host, int(os.environ["PORT"])), family=family) as listener:
    print(f"listening on {os.environ['PORT']}", flush=True)
    while True:
        with listener.accept()[0] as connection:
            if request := connection.recv(65536):
                status = 503 if b" /health " in request and os.path.exists("sick") else 200
                body = json.dumps({"pid": os.getpid(), **os.environ})
                connection.sendall(f"HTTP/1.0 {status} -\r\n\r\n{body}".encode())
