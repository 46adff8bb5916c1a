#!/usr/bin/env python3
"""Compares a lake with the raw Claude Code, Codex and Copilot files that it was built from.

The readers here share no code with the adapters, and each loads a complete file so that it can look ahead.
Totals are compared for each runtime, because shared history belongs to only one of its sessions.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

Record = dict[str, Any]

COMPARED_CHARACTERS = 2000  # The lake truncates long texts.
MAX_EXAMPLES = 5
MASK_MARKER = re.compile(r"\[masked:[^\]]*\]")
CONTEXT = re.compile(
    r"(?:\A|\n)\s*<(ide_\w+|system-reminder|system_instruction|t3_context)\b.*?</\1>|\n\[Attached image [^\n]*\]",
    re.DOTALL,
)
CLAUDE_INJECTED = re.compile(
    r"<(command-|local-command-|bash-|task-notification|teammate-message|cross-session-message)"
    r"|\[Request interrupted|Unknown skill: "
)
CODEX_EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d+)$", re.MULTILINE)
CODEX_ERROR = re.compile(r"Script failed|\w+ (verification )?(failed|rejected)\b|.*aborted by user|failed to ")


@dataclass
class RuntimeSummary:
    prompts: Counter[str] = field(default_factory=Counter)
    replies: Counter[str] = field(default_factory=Counter)
    calls: Counter[str] = field(default_factory=Counter)
    results: Counter[str] = field(default_factory=Counter)
    errors: Counter[str] = field(default_factory=Counter)
    tokens: Counter[str] = field(default_factory=Counter)

    def add_prompt(self, text: str) -> None:
        if text := normalize_text(text):
            self.prompts[text] += 1

    def add_reply(self, text: str) -> None:
        if text := normalize_text(text):
            self.replies[text] += 1

    def add_result(self, call_id: str, is_error: bool) -> None:
        self.results[call_id] += 1
        self.errors[call_id] += is_error

    def add_tokens(self, tokens_in: float, tokens_out: float, cache_read: float) -> None:
        self.tokens.update(tokens_in=int(tokens_in), tokens_out=int(tokens_out), cache_read=int(cache_read))


def normalize_text(text: str) -> str:
    text = re.sub("[\ud800-\udfff]", "\ufffd", text.replace("[image]", ""))
    return " ".join(text.split())[:COMPARED_CHARACTERS]


def read_records(path: Path) -> Iterator[Record]:
    content = path.read_bytes()
    if path.suffix == ".zst":
        content = subprocess.run(["zstd", "-dc"], input=content, capture_output=True, check=True).stdout
    for line in content.split(b"\n"):
        try:
            record = json.loads(line.decode(errors="replace"))
        except ValueError:
            continue
        if isinstance(record, dict):
            yield record


def get_blocks(content: str | list[Record] | None) -> list[Record]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def join_text(content: str | list[Record] | None) -> str:
    return "\n".join(block["text"] for block in get_blocks(content) if "text" in block)


def get_claude_text(record: Record) -> str:
    return join_text(record.get("content") or record.get("message", {}).get("content")).strip()


def parse_claude_prompt(record: Record, next_record: Record) -> str:
    """Returns the text that the user typed. A command is a prompt unless `next_record` is its local output."""
    source = record.get("attachment", record)
    if (
        any(record.get(flag) or source.get(flag) for flag in ("isMeta", "isSidechain", "isCompactSummary"))
        or source.get("origin", {}).get("kind", "human") != "human"
        or source.get("commandMode", "prompt") != "prompt"
    ):
        return ""
    parts = []
    for block in get_blocks(source.get("prompt") or record.get("message", {}).get("content")):
        text = CONTEXT.sub("", block.get("text", "")).strip()
        name = re.search(r"<command-name>/?(.*?)</command-name>", text)
        if name and text.startswith("<command-"):
            if next_record and not get_claude_text(next_record).startswith("<local-command-"):
                arguments = re.search(r"<command-args>(.*)</command-args>", text, re.DOTALL)
                parts.append(f"/{name[1]} {arguments[1] if arguments else ''}")
        elif not CLAUDE_INJECTED.match(text) and not re.match(r"/compact\b", text):
            parts.append(text)
    return "\n".join(parts)


def list_claude_requests(usage: Record) -> list[Record]:
    iterations = usage.get("iterations") or []
    advisors = [item for item in iterations if item["type"] == "advisor_message"]
    attempts = [item for item in iterations if item["type"] in ("message", "fallback_message")]
    if attempts and attempts[-1]["type"] == "fallback_message":
        return [*advisors, *(item for item in attempts[:-1] if item["output_tokens"]), usage]
    return [*advisors, *([usage] if usage.get("output_tokens") or usage.get("input_tokens") else attempts or [usage])]


def read_claude(home: Path) -> RuntimeSummary:
    summary = RuntimeSummary()
    seen_uuids = set()
    usages: dict[str, Record] = {}
    for path in sorted((home / ".claude/projects").rglob("*.jsonl")):
        records = [
            record
            for record in read_records(path)
            if record.get("type") in ("user", "assistant")
            or record.get("subtype") == "local_command"
            or record.get("attachment", {}).get("type") == "queued_command"
        ]
        for index, record in enumerate(records):
            message = record.get("message", {})
            if message.get("model") == "<synthetic>" or record["type"] == "system":
                continue
            if usage := message.get("usage"):
                candidates = (usage, usages.get(message["id"], usage))
                usages[message["id"]] = max(candidates, key=lambda item: item.get("output_tokens", 0))
            if record.get("uuid") in seen_uuids:
                continue
            seen_uuids.add(record.get("uuid", (path, index)))
            if record["type"] != "assistant":
                summary.add_prompt(parse_claude_prompt(record, records[index + 1] if index + 1 < len(records) else {}))
            for block in get_blocks(message.get("content")):
                if block["type"] == "text" and record["type"] == "assistant":
                    summary.add_reply(block["text"])
                elif block["type"].endswith("tool_use"):
                    summary.calls[f"{block['name']} {block['id']}"] += 1
                elif block["type"].endswith("tool_result"):
                    summary.add_result(block["tool_use_id"], bool(block.get("is_error")))
    for usage in usages.values():
        for request in list_claude_requests(usage):
            cache_read = request.get("cache_read_input_tokens", 0)
            uncached = request.get("input_tokens", 0) + request.get("cache_creation_input_tokens", 0)
            summary.add_tokens(uncached + cache_read, request.get("output_tokens", 0), cache_read)
    return summary


def find_codex_copy_end(records: list[Record]) -> int:
    """Returns the index of the first record after the history that a fork copied from its parent."""
    header = records[0].get("payload", {})
    if not header.get("forked_from_id") or header.get("history_base"):
        return 0
    turns = [(index, record["payload"].get("turn_id") or "") for index, record in enumerate(records)]
    turns = [(index, turn_id) for index, turn_id in turns if turn_id[14:15] == "7"]
    if turns:
        return next((index for index, turn_id in turns if turn_id[:13] >= header["id"][:13]), len(records))
    times = [datetime.fromisoformat(record["timestamp"]).timestamp() for record in records]
    return next((index for index in range(2, len(times)) if times[index] - times[index - 1] >= 0.05), len(records))


def is_codex_error(tool: str, text: str) -> bool:
    if text.startswith('{"output":'):
        return bool(json.loads(text)["metadata"]["exit_code"])
    if tool == "spawn_agent":
        return not text.startswith("{")
    if codes := CODEX_EXIT_CODE.findall(text.split("\nOutput:\n")[0]):
        return int(codes[-1]) != 0
    return bool(CODEX_ERROR.match(text) or re.match(r"Wall time: .*\naborted by user", text))


def is_codex_summary(records: list[Record], index: int) -> bool:
    """Whether the assistant message at `index` is the text that the next compaction retains."""
    text = join_text(records[index]["payload"]["content"])
    return any(
        record["type"] == "compacted" and text in record["payload"].get("message", "")
        for record in records[index + 1 : index + 6]
    )


def add_codex_conversation(summary: RuntimeSummary, records: list[Record], is_sub_agent: bool) -> None:
    tools = {}
    failed_calls = set()
    has_nested_failure = False
    for index, record in enumerate(records):
        payload = record.get("payload", record)
        is_bare = payload is record
        kind = payload.get("type") or ""
        item = payload.get("item", {})
        call_id = payload.get("call_id") or ""
        if kind == "user_message" or item.get("type") == "UserMessage":
            if not is_sub_agent:
                text = payload.get("message") or join_text(item.get("content"))
                summary.add_prompt(CONTEXT.sub("", text.split("## My request for Codex:")[-1]))
        elif kind == "message" and payload["role"] == "assistant":
            if is_bare or not is_codex_summary(records, index):
                summary.add_reply(join_text(payload["content"]))
        elif kind == "message" and payload["role"] == "user" and is_bare:
            text = join_text(payload["content"])
            if not text.startswith(("<environment_context>", "<user_instructions>")):
                summary.add_prompt(text)
        elif kind == "mcp_tool_call_end" and payload["result"].get("Ok", {"isError": True}).get("isError"):
            failed_calls.add(call_id)
        elif item.get("status") == "failed":
            failed_calls.add(item["id"])
            has_nested_failure = item["id"] not in tools
        elif kind.endswith("_call"):
            tools[call_id] = payload.get("name") or kind.removesuffix("_call")
            summary.calls[f"{tools[call_id]} {call_id}"] += 1
        elif kind.endswith("_output"):
            output = payload.get("output")
            text = join_text(output.get("content") if isinstance(output, dict) else output)
            is_error = call_id in failed_calls or is_codex_error(tools.get(call_id, ""), text)
            if text.startswith("Script "):
                is_error, has_nested_failure = is_error or has_nested_failure, False
            summary.add_result(call_id, is_error)


def list_codex_requests(records: list[Record], copy_end: int) -> Iterator[Record]:
    previous_total = None
    has_pending_record = False
    is_inherited = "history_base" in records[0].get("payload", {})
    for index, record in enumerate(records):
        payload = record.get("payload", {})
        kind = payload.get("type")
        usage = None
        if record.get("type") == "response_item" and payload.get("role") not in ("user", "developer"):
            is_inherited = False
        elif record.get("type") == "token_usage_record":
            usage, has_pending_record = payload["usage"], True
        elif kind == "raw_response_completed":
            usage = payload.get("token_usage")
        elif kind == "task_started":
            has_pending_record = False
        elif kind == "token_count":
            total = (payload.get("info") or {}).get("total_token_usage")
            if total and total != previous_total:
                usage = None if has_pending_record or is_inherited else payload["info"]["last_token_usage"]
                has_pending_record = False
            previous_total = total
        if usage and index >= copy_end:
            yield usage


def read_codex(home: Path) -> RuntimeSummary:
    summary = RuntimeSummary()
    paths = sorted((home / ".codex").rglob("rollout-*.jsonl*"), reverse=True)
    for path in {path.name.removesuffix(".zst"): path for path in paths}.values():
        if not (records := list(read_records(path))):
            continue
        header = records[0].get("payload", {})
        copy_end = find_codex_copy_end(records)
        if copy_end and not any(header["forked_from_id"] in other.name for other in paths):
            add_codex_conversation(summary, records[:copy_end], is_sub_agent=False)
        add_codex_conversation(summary, records[copy_end:], is_sub_agent=isinstance(header.get("source"), dict))
        for usage in list_codex_requests(records, copy_end):
            summary.add_tokens(usage["input_tokens"], usage["output_tokens"], usage.get("cached_input_tokens", 0))
    return summary


def list_copilot_requests(records: Iterable[Record]) -> Iterator[Record]:
    previous: Counter[str] = Counter()
    has_usage_records = False
    reply_count = 0
    for record in records:
        kind, data = record["type"], record.get("data", {})
        reply_count += kind == "assistant.message"
        if kind == "session.usage_record":
            has_usage_records = True
            yield data["usage"]
        elif kind == "session.compaction_complete":
            yield data.get("compactionTokensUsed") or {}
        elif kind == "session.shutdown":
            total: Counter[str] = Counter()
            for metrics in data.get("modelMetrics", {}).values():
                total.update(metrics["usage"], requests=metrics["requests"].get("count", 0))
            is_running_total = total >= previous and total["requests"] >= previous["requests"] + reply_count
            if not has_usage_records:
                yield dict(total - previous if is_running_total else total)
            previous, has_usage_records, reply_count = total, False, 0


def read_copilot(home: Path) -> RuntimeSummary:
    summary = RuntimeSummary()
    for path in sorted((home / ".copilot/session-state").rglob("*.jsonl")):
        records = list(read_records(path))
        for record in records:
            kind, data = record["type"], record.get("data", {})
            if kind == "user.message" and not record.get("agentId") and not data.get("source"):
                summary.add_prompt(CONTEXT.sub("", data["content"]))
            elif kind == "assistant.message":
                summary.add_reply(data.get("content") or "")
                summary.calls.update(f"{call['name']} {call['toolCallId']}" for call in data.get("toolRequests", []))
            elif kind == "tool.execution_complete" and not data.get("isUserRequested"):
                text = (data.get("result") or {}).get("content") or ""
                exit_code = re.search(r"<[^<>]*exit code (-?\d+)>\s*\Z", text)
                code = data.get("shellExecution", {}).get("exitCode", int(exit_code[1]) if exit_code else 0)
                summary.add_result(data["toolCallId"], not data["success"] or bool(code))
        for usage in list_copilot_requests(records):
            summary.add_tokens(*(usage.get(key, 0) for key in ("inputTokens", "outputTokens", "cacheReadTokens")))
    return summary


def read_lake(lake: Path) -> dict[str, RuntimeSummary]:
    runtimes: dict[str, RuntimeSummary] = defaultdict(RuntimeSummary)
    for path in lake.glob("events/*/*/*.ndjson"):
        for event in read_records(path):
            summary, extra = runtimes[event["runtime"]], event["extra"]
            summary.add_tokens(event["tokens_in"] or 0, event["tokens_out"] or 0, extra.get("cache_read_tokens", 0))
            match event["event_type"]:
                case "user":
                    summary.add_prompt(event["text"])
                case "assistant":
                    summary.add_reply(event["text"])
                case "tool_call":
                    summary.calls[f"{event['tool_name']} {extra.get('call_id', '')}"] += 1
                case "tool_result":
                    summary.add_result(extra.get("call_id", ""), extra.get("is_error", False))
    return runtimes


def subtract_masked_matches(missing: Counter[str], unexpected: Counter[str]) -> None:
    """Removes each pair of texts that are equal up to the first masked value."""
    for stored in list(unexpected.elements()):
        prefix, *remainder = MASK_MARKER.split(stored)
        source_text = next((text for text in +missing if text.startswith(prefix)), None) if remainder else None
        if source_text is not None:
            missing[source_text] -= 1
            unexpected[stored] -= 1


def list_differences(expected: RuntimeSummary, actual: RuntimeSummary) -> Iterator[str]:
    for name in ("prompts", "replies", "calls", "results", "errors"):
        missing = getattr(expected, name) - getattr(actual, name)
        unexpected = getattr(actual, name) - getattr(expected, name)
        subtract_masked_matches(missing, unexpected)
        for label, items in (("missing from the lake", +missing), ("not in the sources", +unexpected)):
            if items:
                examples = "".join(f"\n    {item!r:.160}" for item in list(items)[:MAX_EXAMPLES])
                yield f"{items.total()} {name} {label}:{examples}"
    for name in ("tokens_in", "tokens_out", "cache_read"):
        if expected.tokens[name] != actual.tokens[name]:
            yield f"{name} is {actual.tokens[name]} in the lake and {expected.tokens[name]} in the sources"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("home", type=Path, help="a HOME directory with the clients' files; it is only read")
    parser.add_argument("--lake", type=Path, help="compare this lake, instead of building a temporary one")
    arguments = parser.parse_args()
    home = arguments.home.resolve()
    with tempfile.TemporaryDirectory() as directory:
        lake = arguments.lake or Path(directory) / "lake"
        if not arguments.lake:
            command = [arguments.binary.resolve(), "--data-dir", Path(directory) / "unused", "rebuild", "--to", lake]
            subprocess.run(command, env={"HOME": str(home)}, stdout=subprocess.DEVNULL, check=True)
        stored = read_lake(lake)
    difference_count = 0
    for runtime, read_sources in (("claude", read_claude), ("codex", read_codex), ("copilot", read_copilot)):
        expected = read_sources(home)
        print(
            f"{runtime}: {expected.prompts.total()} prompts, {expected.replies.total()} replies, "
            f"{expected.calls.total()} calls, {expected.errors.total()} errors, "
            f"{expected.tokens['tokens_in']} tokens in, {expected.tokens['tokens_out']} tokens out"
        )
        for difference in list_differences(expected, stored[runtime]):
            difference_count += 1
            print(f"  {difference}")
    return int(difference_count > 0)


if __name__ == "__main__":
    sys.exit(main())
