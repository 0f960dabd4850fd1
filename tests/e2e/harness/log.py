import json
import re
import threading

from .waiting import PATIENCE

_VALUE = r'"(?:[^"\\]|\\.)*"|[^\s"=]+'
_TEXT_LINE = re.compile(rf"(\S+Z) (debug|info |warn |error) ([^=]+?)((?: \w+=(?:{_VALUE}))*)")


def _parse(line):
    if line.startswith('{"time"'):
        return json.loads(line)
    if not (parts := _TEXT_LINE.fullmatch(line)):
        return None
    time, level, message, fields = parts.groups()
    entry = {"time": time, "level": level.strip(), "message": message}
    for name, value in re.findall(rf" (\w+)=({_VALUE})", fields):
        entry[name] = json.loads(value) if re.fullmatch(r'".*"|0|[1-9]\d*|true|false', value) else value
    return entry


class Log:
    """A server's stderr: its `lines`, and as `entries` those that are log lines in either format."""

    def __init__(self, stream):
        self.lines, self.entries = [], []
        self._ended = False
        self._changed = threading.Condition()
        self._may_read = threading.Event()
        self._may_read.set()
        threading.Thread(target=self._read, args=(stream,), daemon=True).start()

    @property
    def text(self):
        return "\n".join(self.lines)

    def find(self, message, **fields):
        """The entries so far whose message starts with this regular expression, with these fields."""
        return [
            entry for entry in self.entries
            if re.match(message, entry["message"]) and fields.items() <= entry.items()
        ]

    def wait_for(self, message, **fields):
        """The first such entry."""
        with self._changed:
            self._changed.wait_for(lambda: self._ended or self.find(message, **fields), PATIENCE)
        found = self.find(message, **fields)
        assert found, f"the log has no {message!r} with {fields}; it ends with {self.lines[-3:]}"
        return found[0]

    def stall(self):
        """Stops reading, so that the pipe fills up."""
        self._may_read.clear()

    def resume(self):
        self._may_read.set()

    def wait_for_end(self):
        self.resume()
        with self._changed:
            assert self._changed.wait_for(lambda: self._ended, PATIENCE), "the server's stderr is still open"

    def _read(self, stream):
        try:
            for data in stream:
                line = data.decode(errors="backslashreplace").removesuffix("\n")
                with self._changed:
                    self.lines.append(line)
                    if data.endswith(b"\n") and (entry := _parse(line)):
                        self.entries.append(entry)
                    self._changed.notify_all()
                self._may_read.wait()
        finally:
            stream.close()
            with self._changed:
                self._ended = True
                self._changed.notify_all()
