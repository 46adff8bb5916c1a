"""Simulated agents that write transcripts in their clients' formats and record the expected results."""

import collections
import datetime
import gzip
import json
import random
import re
import string
import uuid

# Embedded in every generated secret, so that one search detects a leak of any of them.
SECRET_MARKER = "q7Zk2Xw9Vb4N"
TAG = re.compile(r"^tag\d+[qa](?= )")
WORDS = ["cart", "total", "retry", "größe", "税", "flaky", "build", "index", "the", "of", "🙂", "a\tb", '"quoted"']


class Simulation:
    """The clock, RNG and expected results that all agents share. Each generated text starts with a unique tag."""

    def __init__(self, home, seed):
        self.home = home
        self.rng = random.Random(seed)
        self.millis = 1772359200000
        self.tags = []
        self.tags_by_session = {}
        self.tokens_in = collections.Counter()
        self.tokens_out = collections.Counter()
        self.actions = collections.Counter()

    def advance_clock(self):
        self.millis += self.rng.randint(100, 9000)
        return datetime.datetime.fromtimestamp(self.millis / 1000, datetime.UTC).isoformat(timespec="milliseconds")

    def generate_uuid7(self):
        self.advance_clock()
        return str(uuid.UUID(int=self.millis << 80 | 7 << 76 | 2 << 62 | self.rng.getrandbits(62)))

    def generate_secret(self):
        random_text = "".join(self.rng.choices(string.ascii_letters + string.digits, k=24))
        template = self.rng.choice(["ghp_{}", "export API_TOKEN={}", "postgres://app:{}@db/shop", "Bearer {}"])
        return template.format(random_text[:12] + SECRET_MARKER + random_text[12:])

    def generate_text(self, session, role):
        tag = f"tag{len(self.tags)}{role}"
        self.tags.append(tag)
        self.tags_by_session[session].append(tag)
        words = self.rng.choices(WORDS, k=self.rng.choice([5, 20, 60, 600]))
        return " ".join([tag, *words, self.generate_secret() if self.rng.random() < 0.2 else "done"])


class Agent:
    """Writes sessions sequentially. `run_actions` yields wherever another process could interleave."""

    can_fork = True

    def __init__(self, simulation):
        self.simulation = simulation
        self.is_idle = True
        self.init_session(parent=None)

    def init_session(self, parent):
        self.session = self.simulation.generate_uuid7()
        self.simulation.tags_by_session[self.session] = list(self.simulation.tags_by_session.get(parent, []))
        copied = self.copy_history() if parent else []
        self.records = self.make_header(parent) + copied
        self.path = self.get_source_path(0)
        self.move_count = 0
        self.json_options = {}

    def make_header(self, parent):
        return []

    def copy_history(self):
        return self.records[len(self.make_header(None)) :]

    def serialize_session(self):
        return self.serialize_records(self.records)

    def serialize_records(self, records):
        return "".join(json.dumps(record, **self.json_options) + "\n" for record in records).encode()

    def write(self, data, mode):
        """Writes `data` in two parts, split at a random offset, and yields between them."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        split_offset = self.simulation.rng.choice([len(data), self.simulation.rng.randint(0, len(data))])
        with self.path.open(mode, buffering=0) as file:
            file.write(data[:split_offset])
            yield
            file.write(data[split_offset:])

    def save_records(self, records):
        yield from self.write(self.serialize_records(records), "ab")

    def write_turn(self):
        simulation = self.simulation
        tokens_in, tokens_out = simulation.rng.randint(10, 90000), simulation.rng.randint(2, 4000)
        simulation.tokens_in[self.runtime] += tokens_in
        simulation.tokens_out[self.runtime] += tokens_out
        records = self.make_turn(
            simulation.generate_text(self.session, "q"),
            simulation.generate_text(self.session, "a"),
            tokens_in,
            tokens_out,
        )
        self.records += records
        yield from self.save_records(records)

    def rewrite_in_place(self):
        self.json_options = {} if self.json_options else {"separators": (",", ":"), "ensure_ascii": False}
        yield from self.write(self.serialize_session(), "wb")

    def replace_file(self):
        staged = self.path.with_suffix(".tmp")
        staged.write_bytes(self.serialize_session())
        yield
        staged.rename(self.path)

    def move_file(self):
        self.move_count += 1
        target = self.get_source_path(self.move_count)
        target.parent.mkdir(parents=True, exist_ok=True)
        yield
        self.path = self.path.rename(target)

    def fork_session(self):
        self.init_session(self.session if self.can_fork else None)
        yield from self.write(self.serialize_session(), "wb")
        yield from self.write_turn()

    def start_new_session(self):
        self.init_session(parent=None)
        yield from self.write(self.serialize_session(), "wb")
        yield from self.write_turn()

    def run_actions(self):
        actions = [
            self.write_turn,
            self.rewrite_in_place,
            self.replace_file,
            self.move_file,
            self.fork_session,
            self.start_new_session,
        ]
        action = self.start_new_session
        while True:
            self.simulation.actions[action.__name__] += 1
            self.is_idle = False
            yield from action()
            self.is_idle = True
            yield
            [action] = self.simulation.rng.choices(actions, weights=[90, 2, 2, 2, 2, 2])


class ClaudeAgent(Agent):
    runtime = "claude"

    def get_source_path(self, move_count):
        return self.simulation.home / f".claude/projects/-shop-{move_count % 3}/{self.session}.jsonl"

    def make_record(self, role, **message):
        envelope = {
            "type": role,
            "uuid": self.simulation.generate_uuid7(),
            "timestamp": self.simulation.advance_clock(),
            "cwd": "/shop",
        }
        return envelope | {"sessionId": self.session, "message": {"role": role} | message}

    # A response consists of two records, and only the second has the final token count.
    def make_turn(self, prompt, reply, tokens_in, tokens_out):
        response = {"id": f"msg-{len(self.simulation.tags)}", "model": "claude-opus-4-5"}
        usage = {"input_tokens": 7, "cache_read_input_tokens": tokens_in - 7}
        thinking_block, text_content = {"type": "thinking", "thinking": "hm"}, {"type": "text", "text": reply}
        return [
            self.make_record("user", content=prompt),
            self.make_record("assistant", content=[thinking_block], usage=usage | {"output_tokens": 1}, **response),
            self.make_record(
                "assistant", content=[text_content], usage=usage | {"output_tokens": tokens_out}, **response
            ),
        ]


class CodexAgent(Agent):
    runtime = "codex"
    cumulative_input_tokens = 0

    def get_source_path(self, move_count):
        directory = "archived_sessions" if move_count % 2 else "sessions/2026/03/01"
        return self.simulation.home / f".codex/{directory}/rollout-2026-03-01T10-00-00-{self.session}.jsonl"

    def make_record(self, kind, **payload):
        return {"timestamp": self.simulation.advance_clock(), "type": kind, "payload": payload}

    def make_header(self, parent):
        return [self.make_record("session_meta", id=self.session, cwd="/shop", forked_from_id=parent)]

    def copy_history(self):
        forked = {"timestamp": self.simulation.advance_clock()}
        return [record | forked for record in self.records[1:]]

    def make_turn(self, prompt, reply, tokens_in, tokens_out):
        self.cumulative_input_tokens += tokens_in
        last = {"input_tokens": tokens_in, "output_tokens": tokens_out}
        info = {"total_token_usage": {"input_tokens": self.cumulative_input_tokens}, "last_token_usage": last}
        text_content = [{"type": "output_text", "text": reply}]
        return [
            self.make_record("turn_context", turn_id=self.simulation.generate_uuid7(), model="gpt-5"),
            self.make_record("event_msg", type="user_message", message=prompt),
            self.make_record("response_item", type="message", role="assistant", content=text_content),
            self.make_record("event_msg", type="token_count", info=info),
            self.make_record("event_msg", type="token_count", info=info),
        ]


class OmpAgent(Agent):
    runtime = "omp"

    def get_source_path(self, move_count, directory="sessions"):
        name = f"2026-03-01T10-00-00-000Z_{self.session}.jsonl"
        return self.simulation.home / f".omp/agent/{directory}/-shop-{move_count % 3}/{name}"

    def make_header(self, parent):
        attributes = {"timestamp": self.simulation.advance_clock(), "cwd": "/shop", "parentSession": parent}
        return [{"type": "session", "id": self.session} | attributes]

    def make_record(self, role, text, **fields):
        message = {"role": role, "content": [{"type": "text", "text": text}]} | fields
        return {
            "type": "message",
            "id": self.simulation.generate_uuid7()[-8:],
            "timestamp": self.simulation.advance_clock(),
            "message": message,
        }

    def make_turn(self, prompt, reply, tokens_in, tokens_out):
        usage = {"input": tokens_in, "output": tokens_out}
        return [self.make_record("user", prompt), self.make_record("assistant", reply, model="gpt-5", usage=usage)]

    def start_new_session(self):
        finished_path, content = self.path, gzip.compress(self.serialize_session(), 1)
        if finished_path.exists():
            self.path = self.get_source_path(0, "archive/sessions").with_suffix(".jsonl.gz")
            yield from self.write(content, "wb")
            finished_path.unlink()
        yield from super().start_new_session()


class GeminiAgent(Agent):
    """The older Gemini CLI, which rewrites one JSON document after each turn."""

    runtime = "gemini"
    can_fork = False

    def get_source_path(self, move_count):
        return self.simulation.home / f".gemini/tmp/shop-{move_count % 3}/chats/session-{self.session}.json"

    def serialize_session(self):
        document = {"sessionId": self.session, "startTime": "2026-03-01T10:00:00Z", "messages": self.records}
        return json.dumps(document, **self.json_options).encode()

    def save_records(self, records):
        yield from self.write(self.serialize_session(), "wb")

    def make_record(self, kind, text, **fields):
        return {
            "id": self.simulation.generate_uuid7(),
            "timestamp": self.simulation.advance_clock(),
            "type": kind,
            "content": text,
        } | fields

    def make_turn(self, prompt, reply, tokens_in, tokens_out):
        tokens = {"input": tokens_in, "output": tokens_out}
        return [
            self.make_record("user", prompt),
            self.make_record("gemini", reply, model="gemini-2.5-pro", tokens=tokens),
        ]


class AgentPool:
    """Interleaves the actions of several agents in random order."""

    def __init__(self, simulation, size):
        agent_classes = [ClaudeAgent, CodexAgent, OmpAgent, ClaudeAgent, GeminiAgent]
        self.simulation = simulation
        self.agents = [agent_classes[number % len(agent_classes)](simulation) for number in range(size)]
        self.coroutines = [agent.run_actions() for agent in self.agents]

    def step(self, count):
        for coroutine in self.simulation.rng.choices(self.coroutines, k=count):
            next(coroutine)

    def finish_pending_actions(self):
        for agent, coroutine in zip(self.agents, self.coroutines, strict=True):
            while not agent.is_idle:
                next(coroutine)
