"""Generates synthetic omp, pi, Kimi, Droid, Gemini, Qwen, Copilot and OpenCode sessions in their native formats.

Each function in `WRITERS` writes about `size` bytes under a HOME and returns the totals expected after ingestion.
`generate_text(n)` returns about n characters of prose or code.
"""

import base64
import json
import random
import sqlite3
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

TextGenerator = Callable[[int], str]
Record = dict[str, Any]
Totals = Counter[str]  # tokens_in, tokens_out, user_prompts, tool_calls

START_TIME_MS = 1_782_864_000_000  # 2026-07-01
DAY_MS = 86_400_000
OPENCODE_DB = ".local/share/opencode/opencode.db"

dumps = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


@dataclass
class Response:
    """One model response. The last response of a turn has no tool call."""

    thinking: str
    text: str
    uncached_tokens: int
    cached_tokens: int
    output_tokens: int
    call_id: str = ""
    arguments: Record | None = None
    output: str = ""


class Session:
    """A synthetic conversation. Each subclass serializes it in one client's format."""

    def __init__(self, generate_text: TextGenerator, rng: random.Random, totals: Totals) -> None:
        self.generate_text, self.rng, self.totals = generate_text, rng, totals
        self.id = self.generate_uuid()
        self.cwd = f"/home/dev/src/project{rng.randrange(24)}"
        self.slug = self.cwd.replace("/", "-")
        self.now_ms = START_TIME_MS + rng.randrange(180 * DAY_MS)
        self.start_timestamp = self.next_timestamp()
        self.title = " ".join(generate_text(40).split())
        self.context_tokens = 12_000
        self.lines: list[str] = []
        self.size = 0
        self.previous_id: str | None = None
        self.write_header()

    def generate_uuid(self) -> str:
        return str(uuid.UUID(int=self.rng.getrandbits(128), version=4))

    def generate_signature(self) -> str:
        return base64.b64encode(self.rng.randbytes(600)).decode()

    def advance_clock(self) -> int:
        self.now_ms += 1 + int(self.rng.random() * 4000)
        return self.now_ms

    def next_timestamp(self) -> str:
        seconds, millis = divmod(self.advance_clock(), 1000)
        return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds)) + f".{millis:03}Z"

    def link_record(self, record_id: str) -> str | None:
        """Sets `record_id` as the latest record id, and returns the previous id."""
        parent, self.previous_id = self.previous_id, record_id
        return parent

    def append_record(self, record: Record) -> None:
        self.lines.append(dumps(record))
        self.size += len(self.lines[-1]) + 1

    def generate_prose(self, mean_length: int) -> str:
        return "Now " + self.generate_text(20 + int(self.rng.expovariate(1 / mean_length)))

    def generate_response(self, is_last: bool) -> Response:
        rng = self.rng
        uncached_tokens, cached_tokens, output_tokens = (
            rng.randrange(50, 4000),
            self.context_tokens,
            rng.randrange(20, 1500),
        )
        self.context_tokens = self.context_tokens + uncached_tokens if self.context_tokens < 160_000 else 20_000
        self.totals.update(
            tokens_in=uncached_tokens + cached_tokens, tokens_out=output_tokens, tool_calls=int(not is_last)
        )
        if is_last:
            return Response("", self.generate_prose(600), uncached_tokens, cached_tokens, output_tokens)
        variant = rng.randrange(3)
        response = Response(
            self.generate_prose(400) if variant == 0 else "",
            self.generate_prose(80) if variant < 2 else "",
            uncached_tokens,
            cached_tokens,
            output_tokens,
        )
        response.call_id = f"call_{rng.getrandbits(64):x}"
        response.arguments = {"command": f"sed -n 1,200p {self.cwd}/src/module{rng.randrange(300)}.py"}
        response.output = self.generate_text(min(int(rng.lognormvariate(7.2, 1.3)), 60_000))
        return response

    def add_turn(self, prompt: str, tool_call_count: int) -> None:
        self.totals.update(user_prompts=1)
        self.write_prompt(prompt)
        for step in range(tool_call_count + 1):
            self.write_response(self.generate_response(is_last=step == tool_call_count))

    def render_transcript(self) -> str:
        return "\n".join(self.lines) + "\n"

    def write_header(self) -> None:
        """Writes the records that precede the first prompt."""

    def write_prompt(self, text: str) -> None:
        raise NotImplementedError

    def write_response(self, response: Response) -> None:
        raise NotImplementedError

    def render_files(self) -> dict[str, str]:
        raise NotImplementedError


class Pi(Session):
    directory = ".pi"

    def write_entry(self, kind: str, **fields: Any) -> None:
        record_id = f"{self.rng.getrandbits(32):08x}"
        self.append_record(
            {
                "type": kind,
                "id": record_id,
                "parentId": self.link_record(record_id),
                "timestamp": self.next_timestamp(),
                **fields,
            }
        )

    def write_header(self) -> None:
        self.append_record(
            {"type": "session", "version": 3, "id": self.id, "timestamp": self.start_timestamp, "cwd": self.cwd}
        )
        self.write_entry("thinking_level_change", thinkingLevel="high")

    def write_prompt(self, text: str) -> None:
        content = [{"type": "text", "text": text}]
        self.write_entry("message", message={"role": "user", "content": content, "timestamp": self.now_ms})

    def write_response(self, response: Response) -> None:
        content: list[Record] = []
        if response.thinking:
            content.append(
                {"type": "thinking", "thinking": response.thinking, "thinkingSignature": self.generate_signature()}
            )
        if response.text:
            content.append({"type": "text", "text": response.text})
        if response.call_id:
            content.append(
                {"type": "toolCall", "id": response.call_id, "name": "bash", "arguments": response.arguments}
            )
        counts = {
            "input": 3,
            "output": response.output_tokens,
            "cacheRead": response.cached_tokens,
            "cacheWrite": response.uncached_tokens - 3,
        }
        cost = {name: count * 0.000005 for name, count in counts.items()} | {"total": 0.0412}
        usage = counts | {"totalTokens": sum(counts.values()), "cost": cost}
        reply = {"role": "assistant", "content": content, "api": "anthropic-messages", "provider": "anthropic"}
        stop_fields = {
            "stopReason": "toolUse" if response.call_id else "stop",
            "responseId": f"msg_{self.generate_uuid()}",
        }
        self.write_entry("message", message=reply | {"model": "claude-opus-4-5", "usage": usage} | stop_fields)
        if response.call_id:
            self.write_tool_result(response)

    def write_tool_result(self, response: Response) -> None:
        result = {"role": "toolResult", "toolCallId": response.call_id, "toolName": "bash"}
        output = {"content": [{"type": "text", "text": response.output}], "isError": False, "timestamp": self.now_ms}
        self.write_entry("message", message=result | output)

    def render_files(self) -> dict[str, str]:
        name = f"{self.start_timestamp.replace(':', '-').replace('.', '-')}_{self.id}.jsonl"
        return {f"{self.directory}/agent/sessions/{self.slug}/{name}": self.render_transcript()}


class Omp(Pi):
    directory = ".omp"

    def write_header(self) -> None:
        self.append_record(
            {"type": "title", "v": 1, "title": self.title, "updatedAt": self.start_timestamp, "pad": " " * 130}
        )
        super().write_header()

    def write_tool_result(self, response: Response) -> None:
        data = {
            "toolCallId": response.call_id,
            "toolName": "bash",
            "startedAt": self.next_timestamp(),
            "args": response.arguments,
        }
        self.write_entry("custom", customType="tool_execution_start", data=data)
        super().write_tool_result(response)


class Kimi(Session):
    def write_entry(self, kind: str, **fields: Any) -> None:
        self.append_record({"type": kind, "agentId": "main", **fields, "time": self.advance_clock()})

    def write_loop_event(self, kind: str, **fields: Any) -> None:
        event = {
            "type": kind,
            "uuid": self.generate_uuid(),
            "turnId": "0",
            "step": 1,
            "stepUuid": self.previous_id,
            **fields,
        }
        self.write_entry("context.append_loop_event", event=event)

    def write_header(self) -> None:
        self.append_record({"type": "metadata", "protocol_version": "1.5", "created_at": self.now_ms})
        self.write_entry(
            "profile.bind", modelAlias="default", profileName="agent", systemPrompt=self.generate_text(15_000)
        )
        self.write_entry("llm.tools_snapshot", tools=[{"name": "Bash", "description": self.generate_text(30_000)}])

    def write_prompt(self, text: str) -> None:
        content, origin = [{"type": "text", "text": text}], {"kind": "user"}
        self.write_entry("turn.prompt", input=content, origin=origin)
        self.write_entry("context.append_message", message={"role": "user", "content": content, "origin": origin})

    def write_response(self, response: Response) -> None:
        usage = {
            "inputOther": response.uncached_tokens,
            "output": response.output_tokens,
            "inputCacheRead": response.cached_tokens,
        }
        self.previous_id = self.generate_uuid()
        self.write_loop_event("step.begin")
        self.write_entry("usage.record", model="default", usage=usage, usageScope="turn")
        if response.thinking:
            self.write_loop_event("content.part", part={"type": "think", "think": response.thinking})
        if response.text:
            self.write_loop_event("content.part", part={"type": "text", "text": response.text})
        if response.call_id:
            display_fields = {"argsRaw": dumps(response.arguments), "display": response.arguments}
            self.write_loop_event(
                "tool.call", toolCallId=response.call_id, name="Bash", args=response.arguments, **display_fields
            )
            self.write_loop_event("tool.result", toolCallId=response.call_id, result={"output": response.output})
        timing = {"llmFirstTokenLatencyMs": 1140, "llmStreamDurationMs": 168, "llmServerDecodeMs": 134}
        self.write_loop_event(
            "step.end", usage=usage, **timing, messageId=self.generate_uuid(), provider="kimi", model="kimi-k2.5"
        )

    def render_files(self) -> dict[str, str]:
        directory = f".kimi-code/sessions/wd{self.slug}/session_{self.id}"
        state = dumps({"cwd": self.cwd, "title": self.title})
        return {f"{directory}/state.json": state, f"{directory}/agents/main/wire.jsonl": self.render_transcript()}


class Droid(Session):
    def write_message(self, role: str, content: list[Record], **fields: Any) -> None:
        record_id, message = self.generate_uuid(), {"role": role, "content": content, **fields}
        header = {
            "type": "message",
            "id": record_id,
            "parentId": self.link_record(record_id),
            "timestamp": self.next_timestamp(),
        }
        self.append_record(header | {"message": message})

    def write_header(self) -> None:
        self.total_usage: Counter[str] = Counter()
        self.append_record({"type": "session_start", "id": self.id, "title": self.title, "version": 2, "cwd": self.cwd})
        reminder = f"<system-reminder>{self.generate_text(8000)}</system-reminder>"
        self.write_message("user", [{"type": "text", "text": reminder}], visibility="llm_only")

    def write_prompt(self, text: str) -> None:
        self.write_message("user", [{"type": "text", "text": text}], interactionMode="auto")

    def write_response(self, response: Response) -> None:
        self.total_usage.update(
            inputTokens=response.uncached_tokens,
            outputTokens=response.output_tokens,
            cacheReadTokens=response.cached_tokens,
        )
        content: list[Record] = []
        if response.thinking:
            content.append({"type": "thinking", "signature": self.generate_signature(), "thinking": response.thinking})
        if response.text:
            content.append({"type": "text", "text": response.text})
        if response.call_id:
            content.append({"type": "tool_use", "id": response.call_id, "name": "Execute", "input": response.arguments})
        self.write_message("assistant", content, modelId="claude-opus-4-5", reasoningEffort="high")
        if response.call_id:
            result = {"type": "tool_result", "tool_use_id": response.call_id, "content": response.output}
            self.write_message("user", [result])

    def render_files(self) -> dict[str, str]:
        settings = {
            "model": "claude-opus-4-5",
            "providerLockTimestamp": self.start_timestamp,
            "tokenUsage": self.total_usage,
        }
        name = f".factory/sessions/{self.slug}/{self.id}"
        return {f"{name}.jsonl": self.render_transcript(), f"{name}.settings.json": json.dumps(settings, indent=2)}


def build_function_response(response: Response) -> list[Record]:
    function = {"id": response.call_id, "name": "run_shell_command", "response": {"output": response.output}}
    return [{"functionResponse": function}]


class Gemini(Session):
    def write_message(self, kind: str, content: Any, **fields: Any) -> Record:
        message = {
            "id": self.generate_uuid(),
            "timestamp": self.next_timestamp(),
            "type": kind,
            "content": content,
            **fields,
        }
        self.append_record(message)
        self.append_record({"$set": {"lastUpdated": message["timestamp"]}})
        return message

    def write_header(self) -> None:
        self.append_record(
            {"sessionId": self.id, "projectHash": "0" * 64, "startTime": self.start_timestamp, "kind": "main"}
        )

    def write_prompt(self, text: str) -> None:
        self.write_message("user", [{"text": text}])

    def write_response(self, response: Response) -> None:
        thoughts = [{"subject": "Planning", "description": response.thinking}] if response.thinking else []
        tokens = {
            "input": response.uncached_tokens + response.cached_tokens,
            "output": response.output_tokens,
            "cached": response.cached_tokens,
        }
        reply = self.write_message("gemini", response.text, thoughts=thoughts, tokens=tokens, model="gemini-2.5-pro")
        if response.call_id:
            call = {"id": response.call_id, "name": "run_shell_command", "args": response.arguments}
            completion = {
                "status": "success",
                "timestamp": self.next_timestamp(),
                "result": build_function_response(response),
            }
            self.append_record(reply | {"toolCalls": [call | {"status": "scheduled"}]})
            self.append_record(reply | {"toolCalls": [call | completion]})
            self.write_message("user", build_function_response(response))

    def render_files(self) -> dict[str, str]:
        directory = f".gemini/tmp/{Path(self.cwd).name}"
        name = f"session-{self.start_timestamp[:16].replace(':', '-')}-{self.id[:8]}.jsonl"
        return {f"{directory}/.project_root": self.cwd, f"{directory}/chats/{name}": self.render_transcript()}


class Qwen(Session):
    def write_entry(self, kind: str, **fields: Any) -> None:
        record_id = self.generate_uuid()
        header = {
            "uuid": record_id,
            "parentUuid": self.link_record(record_id),
            "sessionId": self.id,
            "timestamp": self.next_timestamp(),
        }
        self.append_record(header | {"type": kind, "cwd": self.cwd, "version": "0.24.4", "gitBranch": "main", **fields})

    def write_telemetry(self, name: str, **fields: Any) -> None:
        event = {
            "event.name": f"qwen-code.{name}",
            "event.timestamp": self.next_timestamp(),
            "prompt_id": self.id,
            **fields,
        }
        self.write_entry("system", provenance="system", subtype="ui_telemetry", systemPayload={"uiEvent": event})

    def write_prompt(self, text: str) -> None:
        self.write_entry("user", provenance="real_user", message={"role": "user", "parts": [{"text": text}]})

    def write_response(self, response: Response) -> None:
        model, prompt = "qwen3-coder-plus", response.uncached_tokens + response.cached_tokens
        counts = {"input_token_count": prompt, "cached_content_token_count": response.cached_tokens}
        counts |= {"output_token_count": response.output_tokens, "total_token_count": prompt + response.output_tokens}
        self.write_telemetry("api_response", model=model, response_text=response.text, **counts)
        parts: list[Record] = [{"text": response.thinking, "thought": True}] if response.thinking else []
        if response.text:
            parts.append({"text": response.text})
        if response.call_id:
            call = {"id": response.call_id, "name": "run_shell_command", "args": response.arguments}
            parts.append({"functionCall": call})
        usage = {"promptTokenCount": prompt, "totalTokenCount": prompt + response.output_tokens}
        self.write_entry("assistant", model=model, message={"role": "model", "parts": parts}, usageMetadata=usage)
        if response.call_id:
            self.write_telemetry("tool_call", function_name="run_shell_command", function_args=response.arguments)
            outcome = {"callId": response.call_id, "status": "success", "resultDisplay": response.output}
            message = {"role": "user", "parts": build_function_response(response)}
            self.write_entry("tool_result", message=message, toolCallResult=outcome)

    def render_files(self) -> dict[str, str]:
        return {f".qwen/projects/{self.slug}/chats/{self.id}.jsonl": self.render_transcript()}


class Copilot(Session):
    def write_entry(self, kind: str, **data: Any) -> None:
        record_id = self.generate_uuid()
        self.append_record(
            {
                "type": kind,
                "data": data,
                "id": record_id,
                "timestamp": self.next_timestamp(),
                "parentId": self.link_record(record_id),
            }
        )

    def write_header(self) -> None:
        context = {"cwd": self.cwd, "branch": "main"}
        self.write_entry("session.start", sessionId=self.id, copilotVersion="1.0.102", context=context)
        self.write_entry("system.message", role="system", content=self.generate_text(20_000))

    def write_prompt(self, text: str) -> None:
        self.write_entry("user.message", content=text, transformedContent=f"<current_datetime/>\n{text}")

    def write_response(self, response: Response) -> None:
        step = {"model": "gpt-5.2", "interactionId": self.generate_uuid(), "turnId": "0"}
        usage = {
            "inputTokens": response.uncached_tokens + response.cached_tokens,
            "cacheReadTokens": response.cached_tokens,
        }
        timing = {"duration": 574, "timeToFirstTokenMs": 302.90406499999995, "apiEndpoint": "/chat/completions"}
        request = {"toolCallId": response.call_id, "name": "bash", "arguments": response.arguments}
        self.write_entry("assistant.turn_start", **step)
        self.write_entry("session.usage_record", usage=step | usage | {"outputTokens": response.output_tokens} | timing)
        requests = [request] if response.call_id else []
        text_fields = {"content": response.text, "reasoningText": response.thinking}
        self.write_entry("assistant.message", **step, **text_fields, toolRequests=requests)
        if response.call_id:
            self.write_entry("tool.execution_start", **step, **request)
            result = {"content": response.output, "detailedContent": response.output}
            self.write_entry(
                "tool.execution_complete", **step, toolCallId=response.call_id, success=True, result=result
            )
        self.write_entry("assistant.turn_end", turnId="0")

    def render_files(self) -> dict[str, str]:
        directory = f".copilot/session-state/{self.id}"
        return {
            f"{directory}/workspace.yaml": f"name: {dumps(self.title)}\n",
            f"{directory}/events.jsonl": self.render_transcript(),
        }


OPENCODE_SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS session (id text PRIMARY KEY, parent_id text, directory text NOT NULL, title text NOT NULL,
  version text NOT NULL, time_created integer NOT NULL, time_updated integer NOT NULL);
CREATE TABLE IF NOT EXISTS message (id text PRIMARY KEY, session_id text NOT NULL, time_created integer NOT NULL,
  time_updated integer NOT NULL, data text NOT NULL);
CREATE TABLE IF NOT EXISTS part (id text PRIMARY KEY, message_id text NOT NULL, session_id text NOT NULL,
  time_created integer NOT NULL, time_updated integer NOT NULL, data text NOT NULL);
CREATE INDEX IF NOT EXISTS message_session_time_created_id_idx ON message (session_id, time_created, id);
CREATE INDEX IF NOT EXISTS part_message_id_id_idx ON part (message_id, id);
CREATE INDEX IF NOT EXISTS part_session_idx ON part (session_id);
"""


class OpenCode(Session):
    """Uses the database schema of OpenCode 1.x."""

    def write_header(self) -> None:
        self.id, self.created = self.generate_row_id("ses"), self.now_ms
        self.messages: list[tuple[str, str, int, int, str]] = []
        self.parts: list[tuple[str, str, str, int, int, str]] = []

    def generate_row_id(self, prefix: str) -> str:
        return f"{prefix}_{self.advance_clock():012x}{self.rng.getrandbits(56):014x}"

    def write_message(self, data: Record, parts: list[Record]) -> None:
        message, created = self.generate_row_id("msg"), self.now_ms
        for part in map(dumps, parts):
            self.parts.append((self.generate_row_id("prt"), message, self.id, self.now_ms, self.now_ms, part))
            self.size += len(part) + 300
        times = {"created": created, "completed": self.now_ms} if data["role"] == "assistant" else {"created": created}
        self.messages.append((message, self.id, created, self.now_ms, dumps(data | {"time": times})))
        self.size += len(self.messages[-1][-1]) + 300

    def write_prompt(self, text: str) -> None:
        self.write_message({"role": "user", "agent": "build"}, [{"type": "text", "text": text}])

    def write_response(self, response: Response) -> None:
        span = {"start": self.now_ms, "end": self.advance_clock()}
        cache = {"write": 0, "read": response.cached_tokens}
        tokens = {"input": response.uncached_tokens, "output": response.output_tokens, "reasoning": 0, "cache": cache}
        parts: list[Record] = [{"type": "step-start"}]
        for kind, text in (("reasoning", response.thinking), ("text", response.text)):
            if text:
                parts.append({"type": kind, "text": text, "time": span})
        if response.call_id:
            state = {"status": "completed", "input": response.arguments, "output": response.output, "time": span}
            metadata = {"metadata": {"output": response.output, "exit": 0}}
            parts.append({"type": "tool", "tool": "bash", "callID": response.call_id, "state": state | metadata})
        parts.append({"type": "step-finish", "reason": "stop", "tokens": tokens, "cost": 0})
        context_fields = {"agent": "build", "path": {"cwd": self.cwd, "root": self.cwd}, "providerID": "anthropic"}
        self.write_message(
            {"role": "assistant", "tokens": tokens, "modelID": "claude-opus-4-5"} | context_fields, parts
        )

    def insert_rows(self, database: sqlite3.Connection) -> None:
        session = (self.id, self.cwd, self.title, self.created, self.now_ms)
        database.execute("INSERT OR IGNORE INTO session VALUES (?, NULL, ?, ?, '1.19.5', ?, ?)", session)
        database.executemany("INSERT INTO message VALUES (?, ?, ?, ?, ?)", self.messages)
        database.executemany("INSERT INTO part VALUES (?, ?, ?, ?, ?, ?)", self.parts)


def generate_sessions[S: Session](
    client: type[S], size: int, generate_text: TextGenerator, rng: random.Random, totals: Totals
) -> Iterator[S]:
    """Yields sessions with log-normally distributed sizes, about 400 kB on average, until they total `size` bytes."""
    while size > 0:
        session = client(generate_text, rng, totals)
        target_size = min(size, int(rng.lognormvariate(11.9, 1.4)))
        while True:
            session.add_turn(session.generate_prose(150), tool_call_count=1 + int(rng.expovariate(1 / 6)))
            if session.size >= target_size:
                break
        size -= session.size
        yield session


def create_file_writer(client: type[Session]) -> Callable[[Path, int, TextGenerator, random.Random], Totals]:
    def write_sessions(home: Path, size: int, generate_text: TextGenerator, rng: random.Random) -> Totals:
        totals: Totals = Counter()
        for session in generate_sessions(client, size, generate_text, rng, totals):
            for name, content in session.render_files().items():
                (home / name).parent.mkdir(parents=True, exist_ok=True)
                (home / name).write_bytes(content.encode())
        return totals

    return write_sessions


def write_opencode(home: Path, size: int, generate_text: TextGenerator, rng: random.Random) -> Totals:
    totals: Totals = Counter()
    (home / OPENCODE_DB).parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(home / OPENCODE_DB)) as database:
        database.executescript(OPENCODE_SCHEMA + "PRAGMA synchronous = OFF;")
        for session in generate_sessions(OpenCode, size, generate_text, rng, totals):
            with database:
                session.insert_rows(database)
    return totals


def append_opencode_turn(home: Path, prompt: str, generate_text: TextGenerator, rng: random.Random) -> Totals:
    """Appends a prompt, a tool call and a reply to the database's last session, in one transaction."""
    totals: Totals = Counter()
    session = OpenCode(generate_text, rng, totals)
    with closing(sqlite3.connect(home / OPENCODE_DB)) as database, database:
        database.execute("PRAGMA synchronous = OFF")
        cursor = database.execute("SELECT session_id, time_updated FROM message ORDER BY rowid DESC LIMIT 1")
        session.id, session.now_ms = cursor.fetchone()
        session.add_turn(prompt, tool_call_count=1)
        session.insert_rows(database)
    return totals


WRITERS = {
    "omp": create_file_writer(Omp),
    "pi": create_file_writer(Pi),
    "kimi": create_file_writer(Kimi),
    "droid": create_file_writer(Droid),
    "gemini": create_file_writer(Gemini),
    "qwen": create_file_writer(Qwen),
    "copilot": create_file_writer(Copilot),
    "opencode": write_opencode,
}
