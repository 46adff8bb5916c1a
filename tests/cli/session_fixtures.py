"""Rows of edge-case sessions, with their expected attributes."""

import hashlib
import json
from datetime import UTC, datetime, timedelta

from lake_rows import make_row

START = datetime(2026, 3, 5, 10, tzinfo=UTC)
DAY = 86_400
EVENT_TYPES = ("user", "assistant", "thinking", "tool_call", "tool_result")


def format_time(seconds, start=START):
    return (start + timedelta(seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%S.000Z")


def format_sql_time(seconds):
    return format_time(seconds)[:19].replace("T", " ")


def make_thread(session, *steps, start=START, **common_fields):
    """Returns rows for `steps`: (seconds, event type or meta kind, text, fields). The last two are optional."""
    rows = []
    for seq, (seconds, name, *optional_values) in enumerate(steps):
        fields = {"seq": seq} | common_fields | (optional_values[1] if len(optional_values) > 1 else {})
        if name not in EVENT_TYPES:
            fields["kind"] = name
        identity = json.dumps([session, common_fields, seq])
        fields["event_id"] = hashlib.sha256(identity.encode()).hexdigest()[:32]
        event_type = name if name in EVENT_TYPES else "meta"
        rows.append(
            make_row(
                event_type,
                optional_values[0] if optional_values else "",
                format_time(seconds, start),
                session,
                **fields,
            )
        )
    return rows


def make_agent_thread(session, agent_id, *steps, **common_fields):
    return make_thread(session, *steps, agent_id=agent_id, sidechain=True, **common_fields)


def make_call(seconds, text, call_id=None):
    return (seconds, "tool_call", text, {"tool_name": "Bash"} | ({"call_id": call_id} if call_id else {}))


def make_result(seconds, text, call_id=None):
    return (seconds, "tool_result", text, {"call_id": call_id} if call_id else {})


def make_marker(seconds, parent, **fields):
    return (seconds, "inherited", "", {"parent_session_id": parent} | fields)


TURN = [(0, "user", "Ask"), (1, "assistant", "Reply")]
WARMUP = [(-DAY, "task", "Warmup"), make_call(-DAY, "ls", "w"), (9 * DAY, "assistant", "Ready", {"tokens_out": 7})]

# By session id: the last steps of its main thread, and its `stopped_as`.
ENDINGS = {
    "end-reply": ("user assistant", None),
    "end-prompt": ("assistant user thinking", "unanswered"),
    "end-request-error": ("assistant user error", "unanswered"),
    "end-mid-reply": ("user assistant interrupted", "unanswered"),
    "end-mid-reply-error": ("user assistant error", "unanswered"),
    "end-retried": ("user error assistant", None),
    "end-call": ("user assistant tool_call", "cut_off_mid_tool"),
    "end-late-result": ("user tool_call assistant tool_result", "cut_off_mid_tool"),
    "end-mid-tool": ("user tool_call tool_result interrupted", "cut_off_mid_tool"),
    "end-completed": ("user tool_call tool_result completed", None),
    "end-local-command": ("user completed", None),
    "end-task-complete": ("user tool_call tool_result task_complete", None),
    "end-closed-after-error": ("user tool_call tool_result error task_complete", "cut_off_mid_tool"),
    "end-closed-without-reply": ("user task_complete", "unanswered"),
    "end-abort-after-turn": ("user assistant task_complete interrupted", None),
    "end-new-turn": ("user completed user", "unanswered"),
}

ROWS = [
    # Format 1 stored each thread's own directory.
    *make_thread("project", (0, "session", "", {"project": None}), (1, "thinking", "Hm"), *TURN[1:]),
    *make_thread("moved", (5, "user", "Ask"), (-DAY, "assistant", "Reply", {"project": "/work/zoo"})),
    *make_agent_thread("project", "a", (-5, "task", "Look"), (9, "tool_call"), project="/zone/api"),
    *make_agent_thread("orphan", "a", (0, "task", "Look"), (1, "assistant", "Seen"), project="/zone/api"),
    *make_thread("renamed", *TURN, (DAY, "title", "Zebra"), (-DAY, "title", "Apple"), (2 * DAY, "title", ""),
                 (DAY, "summary", "Attached later")),
    *make_agent_thread("renamed", "a", *TURN, *[(1, "title", "Of an agent")] * 5),
    *make_thread("untitled", (0, "user", ""), (1, "user", "é" * 300), (2, "assistant", "Reply", {"git_branch": "b"})),
    *make_thread("boilerplate", (-2 * DAY, "injected", "Caveat"), *TURN),
    *make_thread("only-boilerplate", (-2 * DAY, "injected", "Caveat"), (3, "injected", "/clear")),
    *make_thread("z-root", (-DAY, "user", "Root"), (-DAY, "assistant", "Reply")),
    *make_thread("branch", make_marker(-DAY, "z-root", from_seq=0, through_seq=1), (-DAY, "usage"), *TURN),
    *make_thread("leaf", make_marker(-DAY, "z-root"), make_marker(1, "branch"), (2, "user", "Leaf"), TURN[1]),
    *make_thread(
        "child", (0, "session", "", {"parent_session_id": "branch"}), make_marker(-DAY, "z-root"), (1, "task", "Task"),
        sidechain=True,
    ),
    *make_thread("import", make_marker(-DAY, "z-root", parent_runtime="claude"), *TURN, runtime="codex"),
    *make_thread("warmed", *TURN),
    *make_agent_thread("warmed", "w", *WARMUP, warmup=True),
    *make_agent_thread("only-warmup", "w", *WARMUP, warmup=True),
    *make_thread(
        "calls", TURN[0],
        make_call(1, "killed", "x"), make_call(2, "retried", "x"), make_result(3, "of retried", "x"),
        make_result(4, "stray", "y"), make_call(5, "after stray", "y"), make_result(6, "of after stray", "y"),
        make_result(7, "further output", "y"),
        make_call(8, "outer", "z"), make_call(9, "inner", "z"), make_result(10, "of inner", "z"),
        make_result(11, "of outer", "z"),
        make_call(12, "killed without id"), (13, "user", "Again"),
        make_call(14, "first"), make_call(15, "second"), make_result(16, "of first"), make_result(17, "of second"),
        (18, "assistant", "Reply"),
    ),
    *make_agent_thread("calls", "a", make_call(1, "agent's", "x"), make_result(2, "of agent's", "x")),
    *(
        event
        for session, (steps, _) in ENDINGS.items()
        for event in make_thread(session, *((-seq, name, name) for seq, name in enumerate(steps.split())))
    ),
]  # fmt: skip

# The attributes of a session that consists of TURN. ATTRIBUTES lists the overrides for each session.
DEFAULT_ATTRIBUTES = {
    "project": "/work/shop",
    "title": "Ask",
    "first_ts": format_sql_time(0),
    "last_ts": format_sql_time(1),
    "parent_session_id": None,
}
ATTRIBUTES = {
    "project": {"title": None, "first_ts": format_sql_time(-5), "last_ts": format_sql_time(9)},
    "moved": {"first_ts": format_sql_time(-DAY), "last_ts": format_sql_time(5)},
    "orphan": {"project": "/zone/api", "title": None},
    "renamed": {"title": "Apple"},
    "untitled": {"title": "é" * 240, "last_ts": format_sql_time(2)},
    "boilerplate": {},
    "only-boilerplate": {"title": None, "first_ts": format_sql_time(3), "last_ts": format_sql_time(3)},
    "z-root": {"title": "Root", "first_ts": format_sql_time(-DAY), "last_ts": format_sql_time(-DAY)},
    "branch": {"parent_session_id": "z-root"},
    "leaf": {
        "title": "Leaf",
        "parent_session_id": "branch",
        "first_ts": format_sql_time(1),
        "last_ts": format_sql_time(2),
    },
    "child": {"title": "Task", "parent_session_id": "branch"},
    "import": {},
    "warmed": {},
    "calls": {"last_ts": format_sql_time(18)},
}
