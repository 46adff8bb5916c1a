"""Base test case and helpers that run the binary with a scratch HOME and an isolated environment."""

import json
import os
import resource
import shutil
import subprocess
import tempfile
import time
import unittest
import uuid
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = os.environ.get("TL_BUILD", "build")
BINARY = ROOT / BUILD / "bin/transcript-lake"
SANITIZED = BUILD in ("build/address", "build/thread")
DATA = ROOT / "tests/data"


def read_rows(root, pattern):
    """Parses the newline-terminated JSON lines of the files under `root` that match `pattern`."""
    return [json.loads(line) for path in sorted(root.glob(pattern)) for line in path.read_bytes().split(b"\n")[:-1]]


def make_memory_limit_options(megabytes):
    """Returns subprocess options that set RLIMIT_DATA. Sanitizer builds reserve terabytes, so they get no limit."""
    limit = megabytes << 20
    return {} if SANITIZED else {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))}


def to_ndjson(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def make_claude_record(
    role, content, ts="2026-03-01T10:00:00.000Z", usage=None, message_id=None, model="claude-opus-4-5", **fields
):
    """Returns a Claude Code record with a random uuid."""
    message = {"role": role, "content": content}
    if role == "assistant":
        message |= {"model": model, "id": message_id or f"msg_{uuid.uuid4().hex[:24]}"}
    if usage:
        message["usage"] = usage
    return {"type": role, "uuid": str(uuid.uuid4()), "timestamp": ts, "cwd": "/work/shop", "message": message} | fields


class LakeTest(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        self.scratch = Path(tempfile.mkdtemp(prefix="transcript-lake-test-")).resolve()
        self.addCleanup(shutil.rmtree, self.scratch)
        self.home = self.scratch / "home"
        self.home.mkdir()
        self.lake = self.home / ".transcript-lake"
        self.env = {"HOME": str(self.home), "TZ": "UTC"}

    def run_cli(self, *args, status=0, **options):
        """Runs a command and checks its exit status, unless `status` is None."""
        if "input" not in options:
            options["stdin"] = subprocess.DEVNULL
        result = subprocess.run([BINARY, *args], env=self.env, capture_output=True, text=True, timeout=60, **options)
        if status is not None:
            self.assertEqual(result.returncode, status, f"{args}: {result.stderr}")
        return result

    def run_json(self, *args, status=0):
        return json.loads(self.run_cli(*args, "--json", status=status).stdout)

    def start_cli(self, *args, **options):
        """Starts a long-running command, which is killed when the test ends."""
        process = subprocess.Popen([BINARY, *args], env=self.env, stdin=subprocess.DEVNULL, **options)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def start_stream(self, **options):
        """Starts `stream --json`, logging to stream.out and stream.err, and waits for its `catch-up` log entry."""
        log = self.scratch / "stream.out"
        with log.open("w") as out, (self.scratch / "stream.err").open("w") as err:
            process = self.start_cli("stream", "--json", stdout=out, stderr=err, **options)
        self.wait_until(lambda: '"catch-up"' in log.read_text() or process.poll() is not None)
        self.assertIsNone(process.poll(), (self.scratch / "stream.err").read_text())
        return process

    def stop_process(self, process):
        process.terminate()
        self.assertEqual(process.wait(timeout=30), 0)

    def wait_until(self, condition, timeout_seconds=30):
        deadline = time.monotonic() + timeout_seconds
        while not condition():
            self.assertLess(
                time.monotonic(), deadline, f"timed out after {timeout_seconds} s waiting for the condition"
            )
            time.sleep(0.005)

    def append_file(self, relative_path, content):
        """Appends text, bytes or records to a file under HOME."""
        path = self.home / relative_path
        path.parent.mkdir(parents=True, exist_ok=True)
        content = to_ndjson(content) if isinstance(content, list) else content
        with path.open("ab") as file:
            file.write(content.encode() if isinstance(content, str) else content)
        return path

    def append_claude(self, session, content):
        return self.append_file(f".claude/projects/-work-shop/{session}.jsonl", content)

    def copy_recordings(self, *recordings):
        """Copies recordings, such as "claude/tools-2.1.358", into HOME."""
        for name in recordings:
            shutil.copytree(DATA / "recordings" / name / "home", self.home, dirs_exist_ok=True)

    def read_events(self, lake=None):
        return read_rows(lake or self.lake, "events/*/*/*.ndjson")

    def read_oko_rows(self, lake=None):
        return read_rows(lake or self.lake, "exports/oko/*/*.jsonl")

    def read_texts(self, event_type="user"):
        return [event["text"] for event in self.read_events() if event["event_type"] == event_type]
