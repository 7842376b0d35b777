"""Drives a stock Firefox through Marionette, its own protocol. Playwright needs a patched or a newer one."""

import json
import socket
import subprocess
import time
from contextlib import contextmanager

_PATIENCE = 90  # seconds
_PREFERENCES = {
    "marionette.port": 0,  # any free one
    "network.dns.disabled": True,  # Firefox would look for updates and the like
}


class Firefox:
    """A WebDriver session. Each message is its length, a colon, and JSON."""

    def __init__(self, stream):
        self._stream = stream
        self._receive()  # the greeting
        self.send("NewSession")
        self.send("SetTimeouts", implicit=1_000 * _PATIENCE, script=1_000 * _PATIENCE)

    def send(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert error is None, error
        return result and result.get("value")

    def _receive(self):
        length = b""
        while (character := self._stream.read(1)).isdigit():
            length += character
        return json.loads(self._stream.read(int(length)))

    def find(self, xpath):
        """Wait for an element, and return its id."""
        (element,) = self.send("FindElement", using="xpath", value=xpath).values()
        return element

    def evaluate(self, function):
        return self.send("ExecuteScript", script=f"return ({function})()", args=[])


@contextmanager
def running(program, profile):
    lines = [f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in _PREFERENCES.items()]
    (profile / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            connection = socket.create_connection(("127.0.0.1", _port(profile)), timeout=2 * _PATIENCE)
            with connection, connection.makefile("rwb") as stream:
                yield Firefox(stream)
        finally:
            process.terminate()


def _port(profile):
    """Wait until Firefox says which port it listens on."""
    path = profile / "MarionetteActivePort"
    for _ in range(10 * _PATIENCE):
        if path.exists() and path.read_text():
            return int(path.read_text())
        time.sleep(0.1)
    raise TimeoutError("Firefox did not start.")
