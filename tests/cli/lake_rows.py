"""Helpers that write partitions directly, for tests of the read commands."""

import json

from harness import LakeTest


def make_row(event_type="user", text="", ts="2026-03-01T10:00:00.000Z", session="s1", runtime="claude", **extra):
    """Returns an event row. Keyword arguments that are not top-level fields are stored in `extra`."""
    fields = {"project": "/work/shop", "tool_name": None, "model": None, "tokens_in": None, "tokens_out": None}
    fields |= {key: extra.pop(key) for key in list(extra) if key in fields}
    common_fields = {"ts": ts, "runtime": runtime, "machine": "box", "session_id": session, "event_type": event_type}
    return common_fields | {"text": text} | fields | {"extra": extra}


def serialize_row(event):
    return json.dumps(event, ensure_ascii=False, separators=(",", ":")).encode() + b"\n"


class RowsTest(LakeTest):
    def get_partition_path(self, event):
        directory = self.lake / "events" / f"runtime={event['runtime']}" / f"date={event['ts'][:10]}"
        directory.mkdir(parents=True, exist_ok=True)
        return directory / f"part-{event['session_id'].encode().hex()[:12]}.ndjson"

    def write_rows(self, *events):
        for event in events:
            with self.get_partition_path(event).open("ab") as file:
                file.write(serialize_row(event))

    def run_query(self, sql):
        return self.run_json("query", sql)

    def query_column(self, sql):
        return [next(iter(row.values())) for row in self.run_query(sql)]
