"""Usage: mongo_load.py SOCKET CLIENTS SECONDS. Journaled inserts, over MongoDB's wire protocol."""

import socket
import struct
import sys
import threading
import time

OP_MSG = 2013


def encode(document: dict[str, object]) -> bytes:
    body = b""
    for key, value in document.items():
        name = key.encode() + b"\0"
        if isinstance(value, bool):
            body += b"\x08" + name + bytes([value])
        elif isinstance(value, str):
            body += b"\x02" + name + struct.pack("<i", len(value) + 1) + value.encode() + b"\0"
        elif isinstance(value, dict):
            body += b"\x03" + name + encode(value)
        elif isinstance(value, list):
            body += b"\x04" + name + encode({str(at): item for at, item in enumerate(value)})
    return struct.pack("<i", len(body) + 5) + body + b"\0"


def insert_until(end: float) -> None:
    insert = encode({"insert": "c", "documents": [{"a": "b"}], "writeConcern": {"j": True}, "$db": "test"})
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(sys.argv[1])
        while time.monotonic() < end:
            server.sendall(struct.pack("<iiiiIB", 21 + len(insert), 1, 0, OP_MSG, 0, 0) + insert)
            (length,) = struct.unpack("<i", server.recv(4, socket.MSG_WAITALL))
            assert b"errmsg" not in server.recv(length - 4, socket.MSG_WAITALL)


for _ in range(int(sys.argv[2])):
    threading.Thread(target=insert_until, args=[time.monotonic() + float(sys.argv[3])]).start()
