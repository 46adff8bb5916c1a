"""Generates synthetic HOME directories with known totals. Their text is sampled from Python's standard library."""

import json
import random
import re
import shutil
import sysconfig
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from corpus_runtimes import WRITERS, Record, Response, Session, TextGenerator, Totals, dumps, generate_sessions

NEEDLE = "ticket omega4417203"  # Occurs in exactly one prompt of the mixed corpus.
SHARD_BYTES = 50_000_000


@cache
def load_text_pool() -> str:
    library = Path(sysconfig.get_path("stdlib"))
    files = sorted(path for path in library.rglob("*.py") if "site-packages" not in path.parts)
    return "".join(path.read_text(errors="replace") for path in files)


def create_text_generator(rng: random.Random) -> TextGenerator:
    pool = load_text_pool()

    def generate_text(size: int) -> str:
        start = rng.randrange(len(pool) - size)
        secret = f"\nexport SERVICE_API_KEY={rng.getrandbits(128):032x}\n" if rng.random() < 0.004 else ""
        return pool[start : start + size] + secret

    return generate_text


class Claude(Session):
    """Repeats a reply's usage on each of its blocks, and stores each tool result twice."""

    def write_entry(self, kind: str, message: Record, **fields: Any) -> None:
        record_id = self.generate_uuid()
        self.append_record(
            {
                "parentUuid": self.link_record(record_id),
                "isSidechain": False,
                "message": {"role": kind} | message,
                **fields,
            }
            | {
                "type": kind,
                "uuid": record_id,
                "timestamp": self.next_timestamp(),
                "userType": "external",
                "cwd": self.cwd,
            }
            | {"sessionId": self.id, "version": "2.1.200", "gitBranch": "main"}
        )

    def write_prompt(self, text: str) -> None:
        content: Any = text
        if self.rng.random() < 0.01 and self.size > 20_000:
            image = {"type": "base64", "media_type": "image/png", "data": self.generate_signature() * 250}
            content = [{"type": "text", "text": text}, {"type": "image", "source": image}]
        self.write_entry("user", {"content": content})

    def write_response(self, response: Response) -> None:
        blocks: list[Record] = []
        if response.thinking:
            blocks.append({"type": "thinking", "thinking": response.thinking, "signature": self.generate_signature()})
        if response.text:
            blocks.append({"type": "text", "text": response.text})
        if response.call_id:
            blocks.append({"type": "tool_use", "id": response.call_id, "name": "Bash", "input": response.arguments})
        usage = {"input_tokens": 3, "cache_creation_input_tokens": response.uncached_tokens - 3}
        usage |= {"cache_read_input_tokens": response.cached_tokens, "output_tokens": response.output_tokens}
        header = {"model": "claude-opus-4-5-20251101", "id": f"msg_{self.rng.getrandbits(96):x}", "type": "message"}
        request = f"req_{self.rng.getrandbits(96):x}"
        for block in blocks:
            self.write_entry("assistant", header | {"content": [block], "usage": usage}, requestId=request)
        if response.call_id:
            result = {"tool_use_id": response.call_id, "type": "tool_result", "content": response.output}
            self.write_entry("user", {"content": [result]}, toolUseResult={"stdout": response.output, "stderr": ""})

    def render_files(self) -> dict[str, str]:
        return {f".claude/projects/{self.slug}/{self.id}.jsonl": self.render_transcript()}


class Codex(Session):
    """Writes `token_count` twice, and duplicates each message as an `event_msg` record."""

    def write_entry(self, kind: str, **payload: Any) -> None:
        self.append_record({"timestamp": self.next_timestamp(), "type": kind, "payload": payload})

    def write_header(self) -> None:
        self.total_usage: Totals = Counter()
        self.write_entry("session_meta", id=self.id, cwd=self.cwd, originator="codex_cli_rs", cli_version="0.98.0")

    def write_prompt(self, text: str) -> None:
        self.write_entry("turn_context", cwd=self.cwd, approval_policy="never", model="gpt-5.2-codex", effort="high")
        self.write_entry("response_item", type="message", role="user", content=[{"type": "input_text", "text": text}])
        self.write_entry("event_msg", type="user_message", message=text, images=[])

    def write_response(self, response: Response) -> None:
        if response.thinking:
            summary = [{"type": "summary_text", "text": response.thinking}]
            self.write_entry("event_msg", type="agent_reasoning", text=response.thinking)
            self.write_entry(
                "response_item", type="reasoning", summary=summary, encrypted_content=self.generate_signature() * 2
            )
        if response.text:
            content = [{"type": "output_text", "text": response.text}]
            self.write_entry("event_msg", type="agent_message", message=response.text)
            self.write_entry("response_item", type="message", role="assistant", content=content)
        if response.call_id:
            call = {"name": "exec_command", "arguments": dumps(response.arguments), "call_id": response.call_id}
            self.write_entry("response_item", type="function_call", **call)
            self.write_entry(
                "response_item", type="function_call_output", call_id=response.call_id, output=response.output
            )
        usage = {
            "input_tokens": response.uncached_tokens + response.cached_tokens,
            "cached_input_tokens": response.cached_tokens,
        }
        usage |= {"output_tokens": response.output_tokens, "reasoning_output_tokens": response.output_tokens // 2}
        self.total_usage.update(usage)
        for _ in range(2):
            self.write_entry(
                "event_msg", type="token_count", info={"total_token_usage": self.total_usage, "last_token_usage": usage}
            )

    def render_files(self) -> dict[str, str]:
        day, timestamp = self.start_timestamp[:10].replace("-", "/"), re.sub("[:.]", "-", self.start_timestamp[:19])
        return {f".codex/sessions/{day}/rollout-{timestamp}-{self.id}.jsonl": self.render_transcript()}


SessionGenerator = Callable[[int, TextGenerator, random.Random, Totals], Iterator[Session]]


def generate_mixed_sessions(
    size: int, generate_text: TextGenerator, rng: random.Random, totals: Totals
) -> Iterator[Session]:
    yield from generate_sessions(Claude, size * 2 // 3, generate_text, rng, totals)
    yield from generate_sessions(Codex, size // 3, generate_text, rng, totals)


def generate_claude_sessions(
    size: int, generate_text: TextGenerator, rng: random.Random, totals: Totals
) -> Iterator[Session]:
    return generate_sessions(Claude, size, generate_text, rng, totals)


def generate_codex_sessions(
    size: int, generate_text: TextGenerator, rng: random.Random, totals: Totals
) -> Iterator[Session]:
    return generate_sessions(Codex, size, generate_text, rng, totals)


def generate_tiny_sessions(
    size: int, generate_text: TextGenerator, rng: random.Random, totals: Totals
) -> Iterator[Session]:
    """Yields one session of about 3 kB per 3,000 bytes of `size`."""
    for _ in range(size // 3000):
        session = Claude(lambda length: generate_text(min(length, 100)), rng, totals)
        session.add_turn(session.generate_prose(60), tool_call_count=1)
        yield session


def generate_large_session(
    size: int, generate_text: TextGenerator, rng: random.Random, totals: Totals
) -> Iterator[Session]:
    session = Claude(generate_text, rng, totals)
    while session.size < size:
        session.add_turn(session.generate_prose(150), tool_call_count=6)
    yield session


def generate_needle_session(
    size: int, generate_text: TextGenerator, rng: random.Random, totals: Totals
) -> Iterator[Session]:
    session = Claude(generate_text, rng, totals)
    session.add_turn(f"Please look at {NEEDLE}.", tool_call_count=size)
    yield session


def generate_session_by_event_count(
    count: int, generate_text: TextGenerator, rng: random.Random, totals: Totals
) -> Iterator[Session]:
    """Yields one session of at least `count` events. Each generated line is one event."""
    session = Claude(generate_text, rng, totals)
    while len(session.lines) < count:
        session.add_turn(session.generate_prose(150), tool_call_count=6)
    yield session


def write_part(home: Path, generator: SessionGenerator | str, size: int, seed: str) -> Totals:
    rng = random.Random(seed)
    if isinstance(generator, str):
        return WRITERS[generator](home, size, create_text_generator(rng), rng)
    totals: Totals = Counter()
    for session in generator(size, create_text_generator(rng), rng, totals):
        for name, content in session.render_files().items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_bytes(content.encode())
    return totals


@dataclass(frozen=True)
class Corpus:
    home: Path
    totals: dict[str, int]

    def list_files(self) -> list[Path]:
        return [path for path in self.home.rglob("*") if path.is_file()]

    def get_total_bytes(self) -> int:
        return sum(path.stat().st_size for path in self.list_files())


def split_into_shards(generator: SessionGenerator, size: int) -> list[tuple[SessionGenerator | str, int]]:
    count = -(-size // SHARD_BYTES)
    return [(generator, size // count)] * count


def build_corpus(directory: Path, name: str, parts: list[tuple[SessionGenerator | str, int]], seed: int) -> Corpus:
    """Writes `parts` into one HOME in parallel, unless it is cached. A string generator is a key of `WRITERS`."""
    name = f"{name}-{sum(size for _, size in parts)}-{seed}"
    home, totals_path = directory / name, directory / f"{name}.json"
    if not totals_path.exists():
        shutil.rmtree(home, ignore_errors=True)
        with ProcessPoolExecutor() as pool:
            jobs = [pool.submit(write_part, home, *part, f"{name}/{index}") for index, part in enumerate(parts)]
            totals_path.write_text(json.dumps(sum((job.result() for job in jobs), Counter())))
    return Corpus(home, json.loads(totals_path.read_text()))
