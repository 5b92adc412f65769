"""Private Redis servers: alone, watched by a sentinel, or in a cluster.

TEST_REDIS_SERVER names another program to run, such as valkey-server.
"""

import contextlib
import os
import subprocess
import time
from urllib.parse import quote

import redis

from .processes import Process, free_port

PASSWORD = "p@ss/word?"
SENTINEL_PASSWORD = "an&other+one"


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "the Redis servers never got there"
        time.sleep(0.05)


def certificate(folder):
    """For 127.0.0.1, signed by itself, with its key in the same file."""
    path = folder / "redis.pem"
    if not path.exists():
        request = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=redis"
        names = ["-addext", "subjectAltName=IP:127.0.0.1"]
        files = ["-keyout", "-", "-out", "-"]
        path.write_bytes(
            subprocess.run([*request.split(), *names, *files], check=True, capture_output=True).stdout
        )
    return path


class Redis(Process):
    """A secure one takes only TLS, and wants a password and the client's certificate."""

    def __init__(self, folder, *options, secure=False, password=PASSWORD, config=""):
        port = free_port()
        self.folder = folder / f"redis-{port}"
        self.folder.mkdir()
        self.address = f"127.0.0.1:{port}"
        self._pem = secure and certificate(folder)
        self._password = password if secure else None
        self.url = self.url_of("", self.address)

        lines = ["bind 127.0.0.1", f'dir "{self.folder}"', config or 'save ""\nrepl-diskless-sync-delay 0']
        if secure:
            lines += [f'tls-{name}-file "{self._pem}"' for name in ("cert", "key", "ca-cert")]
            lines += ["port 0", f"tls-port {port}", "tls-replication yes", "tls-cluster yes"]
            lines += [f'requirepass "{password}"', f'masterauth "{password}"']
        else:
            lines += [f"port {port}"]
        (self.folder / "conf").write_text("\n".join(lines) + "\n")
        program = os.environ.get("TEST_REDIS_SERVER", "redis-server")
        super().__init__([program, self.folder / "conf", *options], port, self.folder / "log")

    def url_of(self, mode, place):
        """For --redis, with this server's password and certificate."""
        if not self._pem:
            return f"redis{mode}://{place}"
        files = f"ssl_ca_certs={self._pem}&ssl_certfile={self._pem}"
        return f"rediss{mode}://:{quote(PASSWORD, safe='')}@{place}?{files}"

    def client(self):
        tls = {"ssl": True, "ssl_ca_certs": self._pem, "ssl_certfile": self._pem} if self._pem else {}
        options = {"password": self._password, "socket_timeout": 20, "retry": None, "protocol": 2}
        return redis.Redis("127.0.0.1", self.port, **options, **tls)

    def ask(self, *words):
        """The reply, as Redis gives it."""
        with self.client() as client:
            client.response_callbacks.clear()
            return client.execute_command(*words)

    def info(self, name):
        with self.client() as client:
            return client.info().get(name)


class Sentinels(contextlib.ExitStack):
    """A primary, its replica and one sentinel, all secure."""

    def __init__(self, folder):
        super().__init__()
        with contextlib.ExitStack() as stack:
            self.primary = stack.enter_context(Redis(folder, secure=True))
            follow = "--replicaof", "127.0.0.1", self.primary.port
            self.replica = stack.enter_context(Redis(folder, *follow, secure=True))
            wait_until(lambda: self.replica.info("master_link_status") == "up")
            config = f"""
                sentinel monitor feeds 127.0.0.1 {self.primary.port} 1
                sentinel auth-pass feeds "{PASSWORD}"
                sentinel down-after-milliseconds feeds 2000
                sentinel failover-timeout feeds 5000
            """
            self.sentinel = stack.enter_context(
                Redis(folder, "--sentinel", secure=True, password=SENTINEL_PASSWORD, config=config)
            )
            self.push(stack.pop_all())
        self.url = self.primary.url_of("+sentinel", f"{self.sentinel.address}/feeds")
        self.url += f"&sentinel_password={quote(SENTINEL_PASSWORD, safe='')}"

    def primary_port(self):
        return int(self.sentinel.ask("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "feeds")[1])


class Cluster(contextlib.ExitStack):
    """Three primaries, and a replica of the first, all secure."""

    def __init__(self, folder):
        super().__init__()
        with contextlib.ExitStack() as stack:
            buses = [free_port() for _ in range(4)]
            options = "--cluster-enabled", "yes", "--cluster-node-timeout", 2000, "--cluster-port"
            self.servers = [stack.enter_context(Redis(folder, *options, bus, secure=True)) for bus in buses]
            *self.primaries, self.replica = self.servers
            self._form(buses)
            self.push(stack.pop_all())
        self.url = self.replica.url_of("+cluster", self.primaries[0].address)

    def _form(self, buses):
        for index, server in enumerate(self.primaries):
            server.ask("CLUSTER", "SET-CONFIG-EPOCH", index + 1)
            server.ask("CLUSTER", "ADDSLOTSRANGE", 16384 * index // 3, 16384 * (index + 1) // 3 - 1)
        for index, server in enumerate(self.servers):
            for other, bus in zip(self.servers[:index], buses, strict=False):
                server.ask("CLUSTER", "MEET", "127.0.0.1", other.port, bus)
        wait_until(lambda: all(b"state:ok" in server.ask("CLUSTER", "INFO") for server in self.servers))
        self.replica.ask("CLUSTER", "REPLICATE", self.primaries[0].ask("CLUSTER", "MYID"))
        wait_until(lambda: self.replica.info("master_link_status") == "up")
        wait_until(lambda: all(b"slave" in server.ask("CLUSTER", "NODES") for server in self.servers))
