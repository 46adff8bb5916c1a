"""Helpers that build lakes from literal rows, for tests of the read commands."""

import fcntl
import os
import pty
import struct
import subprocess
import termios

from harness import BINARY, LakeTest


def make_row(text, session="s1", event_type="user", ts="2026-03-01T10:00:00.000Z", extra=None, **fields):
    row = {"ts": ts, "runtime": "claude", "machine": "laptop", "session_id": session, "project": "/work/shop"}
    row |= {"event_type": event_type, "text": text, "tool_name": None, "model": None}
    return row | {"tokens_in": None, "tokens_out": None, "extra": extra or {}} | fields


def format_time(second):
    return f"2026-03-01T10:{second // 60:02}:{second % 60:02}.000Z"


class ReadCommandTest(LakeTest):
    def append_to_partition(self, content, name="a", runtime="claude", date="2026-03-01"):
        return self.append_file(self.lake / f"events/runtime={runtime}/date={date}/part-{name}.ndjson", content)

    def run_in_terminal(self, *args, columns=80):
        """Runs a command on a pseudo-terminal that is `columns` wide, and returns its stdout."""
        master_fd, slave_fd = pty.openpty()
        self.addCleanup(os.close, master_fd)
        fcntl.ioctl(slave_fd, termios.TIOCSWINSZ, struct.pack("HHHH", 24, columns, 0, 0))
        self.addCleanup(os.close, slave_fd)
        subprocess.run([BINARY, *args], env=self.env, stdout=slave_fd, check=True, timeout=60)
        os.write(slave_fd, b"\0")
        output = b""
        while not output.endswith(b"\0"):
            output += os.read(master_fd, 1 << 16)
        return output[:-1].decode().replace("\r\n", "\n")
