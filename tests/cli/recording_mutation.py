"""Mutates recordings, either by randomizing their nondeterministic values or by changing one tool call."""

import hashlib
import json
import re
import shutil
import sqlite3
from contextlib import closing
from datetime import datetime, timedelta

from harness import DATA

ARGUMENT_KEYS = ("input", "arguments", "args")
OUTPUT_KEYS = ("content", "output", "response", "result", "error")


def group_recordings(pattern=""):
    """Returns the recordings whose names match `pattern`, in groups that can share one HOME."""
    groups = {}
    for path in sorted(DATA.glob("recordings/*/*")):
        if re.search(pattern, path.name):
            groups.setdefault(path if path.parent.name == "opencode" else path.parent, []).append(path)
    return list(groups.values())


def edit_database(path, edit):
    with closing(sqlite3.connect(path)) as database, database:
        for (table,) in database.execute("select name from sqlite_master where type = 'table'").fetchall():
            cursor = database.execute(f'select * from "{table}"')
            rows = [[edit(cell) for cell in row] for row in cursor]
            database.execute(f'delete from "{table}"')
            database.executemany(f'insert into "{table}" values ({",".join("?" * len(cursor.description))})', rows)


class RecordingRandomizer:
    """Randomizes every id, timestamp, duration and directory, preserving the order of the timestamps."""

    IDS = re.compile(
        r"(?P<uuid>[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"
        r"|(?P<sorted>(?:ses|msg|prt)_[0-9a-f]{12}[0-9A-Za-z]{14})"
        r"|(?P<iso>2027-\d\d-\d\dT\d\d[:-]\d\d[:-]\d\d)"
        r"|(?P<epoch>(?<![\d.])179\d{10}(?!\d))"
        r"|(?P<counted>(?:call|toolu)_\d+_\d|agent-\d\b)"
        r"|(?P<hex>(?<![0-9a-zA-Z.])(?:[0-9a-f]{24}|a[0-9a-f]{16}|(?!2025)[0-9a-f]{8})(?![0-9a-zA-Z])|b[0-9a-z]{8}(?=\.txt))"
    )
    MEASUREMENTS = re.compile(
        r"(Wall time:? |wall_time_seconds\W+|duration_seconds\W+|duration_ms: |duration=\W+|PGID: |shellId: "
        r"|user after |Chunk ID: |chunk_id\W+|_tokens: |token count: |token_count\W+)([0-9a-f]+(?:\.\d+)?)\b"
    )

    def __init__(self, rng):
        self.rng = rng
        self.offset_seconds = rng.randrange(1, 10**7)
        self.home = rng.choice(["/home/kim", "/Users/a.lee", "/root"])
        self.project = rng.choice([self.home + "/code/Shop_2", "/root/w", "/srv/ci 7/tea", "/var/tmp/läden"])
        self.replacements = {}

    def generate_digits(self, count):
        return "".join(self.rng.choices("123456789", k=count))

    def replace_id(self, match):
        old = match[0]
        if match["iso"]:
            shifted_time = datetime(*map(int, re.findall(r"\d+", old))) + timedelta(seconds=self.offset_seconds)
            return shifted_time.strftime(f"%Y-%m-%dT%H{old[13]}%M{old[13]}%S")
        if match["epoch"]:
            return str(int(old) + self.offset_seconds * 1000)
        random_hex = f"{self.rng.getrandbits(128):032x}"
        if match["uuid"]:
            # A UUIDv7 starts with a timestamp, which clients compare.
            start = (
                f"{int(old[:13].replace('-', ''), 16) + self.offset_seconds * 1000:012x}"
                if old[14] == "7"
                else random_hex[20:]
            )
            new = f"{start[:8]}-{start[8:]}-{old[14]}{random_hex[:3]}-8{random_hex[3:6]}-{random_hex[6:18]}"
        elif match["sorted"]:
            new = old[:16] + random_hex[:14]
        else:
            new = old[:-1] + self.generate_digits(4) if match["counted"] else "a" + random_hex[: len(old) - 1]
        return self.replacements.setdefault(old, new)

    def __call__(self, value):
        if isinstance(value, int) and str(value).startswith("179") and len(str(value)) == 13:
            return value + self.offset_seconds * 1000
        if not isinstance(value, str):
            return value
        value = self.MEASUREMENTS.sub(
            lambda match: match[1] + self.replacements.setdefault(match[0], self.generate_digits(3)),
            self.IDS.sub(self.replace_id, value),
        )
        path_replacements = {
            "/home/dev/shop": self.project,
            "-home-dev-shop": re.sub("[^A-Za-z0-9]", "-", self.project),
            "/home/dev": self.home,
            hashlib.sha256(b"/home/dev/shop").hexdigest(): hashlib.sha256(self.project.encode()).hexdigest(),
        }
        return re.sub("|".join(path_replacements), lambda match: path_replacements[match[0]], value)

    def copy_recordings(self, recordings, target):
        files = [
            (recording / "home", path)
            for recording in recordings
            for path in sorted(recording.glob("home/**/*"))
            if path.is_file()
        ]
        for source, path in files:
            target_path = target / self(str(path.relative_to(source)))
            target_path.parent.mkdir(parents=True, exist_ok=True)
            if path.suffix == ".db":
                shutil.copyfile(path, target_path)
                edit_database(target_path, self)
            else:
                target_path.write_bytes(self(path.read_bytes().decode()).encode())


def iterate_objects(value):
    if isinstance(value, dict):
        yield value
    for child in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from iterate_objects(child)


class RecordingEditor:
    """Loads the JSON records of a copied recording for editing. `save` writes them back."""

    def __init__(self, home):
        self.logs = {
            path: [json.loads(line) for line in path.read_bytes().splitlines()] for path in home.rglob("*.jsonl")
        }
        self.databases = list(home.rglob("*.db"))
        self.cells = {}
        for path in self.databases:
            edit_database(path, self.cache_cell)

    def cache_cell(self, cell):
        if isinstance(cell, str) and cell.startswith("{"):
            self.cells[cell] = json.loads(cell)
        return cell

    def find_call_objects(self, call_id, keys):
        """Returns the objects that contain `call_id` and at least one of `keys`."""
        objects = [*iterate_objects(list(self.logs.values())), *self.cells.values()]
        return [
            item for item in objects if call_id in item.values() and any(key in item.get("state", item) for key in keys)
        ]

    def mutate_call(self, call_id, keys):
        """Changes one letter of each string under `keys` in the objects of `call_id`."""

        def mutate_value(value, name):
            if isinstance(value, dict):
                return {key: mutate_value(child, key) for key, child in value.items()}
            if isinstance(value, list):
                return [mutate_value(child, name) for child in value]
            is_text = isinstance(value, str) and name not in ("type", "id", "name")
            return re.sub(r"(?s)(.*)[aeiu](?=[a-z])", r"\1o", value, count=1) if is_text else value

        for call_object in self.find_call_objects(call_id, keys):
            container = call_object.get("state", call_object)
            container.update({key: mutate_value(container[key], key) for key in keys if key in container})

    def swap_calls(self, first_id, second_id):
        for first, second in zip(
            self.find_call_objects(first_id, ARGUMENT_KEYS),
            self.find_call_objects(second_id, ARGUMENT_KEYS),
            strict=True,
        ):
            first_copy = dict(first)
            first.clear()
            first.update(second)
            second.clear()
            second.update(first_copy)

    def save(self):
        for path, records in self.logs.items():
            path.write_text("".join(json.dumps(record) + "\n" for record in records))
        for path in self.databases:
            edit_database(path, lambda cell: json.dumps(self.cells[cell]) if cell in self.cells else cell)
