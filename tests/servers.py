"""A private Redis and PostgreSQL, each on a free loopback port, that can be stopped, killed and started again."""

import os
import random
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import psycopg
import redis


def free_port() -> int:
    """It is still free after a restart: neither outgoing connections nor other test processes draw from its range."""
    process = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    ports = range(12_000 + process, 32_000, int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1")))
    while True:
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", random.SystemRandom().choice(ports)))
            except OSError:
                continue
            return probe.getsockname()[1]


def wait_for(condition: Callable[[], Any], seconds: float = 60, every: float = 0.02) -> Any:
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"{condition} did not come true in {seconds} s")
        time.sleep(every)
    return result


def postgres_binaries() -> Path | None:
    on_path = shutil.which("initdb")
    found = [Path(on_path).resolve()] if on_path else sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    return found[-1].parent if found else None


class Server:
    """Use it in a `with` block, which removes its files at the end."""

    stop_signal = signal.SIGTERM

    def __init__(self) -> None:
        self.port, self.folder = free_port(), Path(tempfile.mkdtemp(prefix="sentiq-"))
        self.command: list[str] = []
        self.account: dict[str, Any] = {}

    def answers(self) -> bool:
        raise NotImplementedError

    def start(self) -> None:
        log = self.folder / "log"
        with log.open("a") as output:
            self.process = subprocess.Popen(self.command, cwd=self.folder, stdout=output, stderr=output, **self.account)
        wait_for(lambda: self.process.poll() is not None or self.answers())
        if self.process.poll() is not None:
            raise RuntimeError(f"{self.command[0]} did not start:\n{log.read_text()[-2000:]}")

    def stop(self, how: int | None = None) -> None:
        self.process.send_signal(how or self.stop_signal)
        self.process.wait()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        shutil.rmtree(self.folder)


class RedisServer(Server):
    """`settings` are redis.conf's, with underscores for dashes: RedisServer(appendonly="yes")."""

    def __init__(self, program: str = "redis-server", **settings: object) -> None:
        super().__init__()
        self.url = f"redis://127.0.0.1:{self.port}"
        self.command = [program]
        for name, value in {"port": self.port, "bind": "127.0.0.1", "save": "", **settings}.items():
            self.command += [f"--{name.replace('_', '-')}", *str(value).split(" ")]

    def connect(self) -> redis.Redis:
        return redis.Redis.from_url(self.url)

    def answers(self) -> bool:
        try:
            with self.connect() as connection:
                return bool(connection.ping())
        except redis.AuthenticationError:
            return True
        except redis.ConnectionError:
            return False


class PostgresServer(Server):
    """`settings` are postgresql.conf's."""

    stop_signal = signal.SIGQUIT  # waits for neither clients nor a checkpoint

    def __init__(self, **settings: object) -> None:
        super().__init__()
        binaries = postgres_binaries()
        if binaries is None:
            raise RuntimeError("PostgreSQL is not installed.")
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            self.account = {"user": "nobody"}
            shutil.chown(self.folder, "nobody")
        self.password = uuid.uuid4().hex
        (self.folder / "password").write_text(self.password)
        self.url = f"postgresql://sentiq:{self.password}@127.0.0.1:{self.port}/postgres"
        options = ["-U", "sentiq", "--pwfile=password", "--auth=scram-sha-256", "-E", "UTF8", "--locale=C", "--no-sync"]
        initdb = [binaries / "initdb", "-D", "data", *options]
        subprocess.run(initdb, cwd=self.folder, check=True, capture_output=True, **self.account)
        self.command = [str(binaries / "postgres"), "-D", "data", "-p", str(self.port), "-h", "127.0.0.1", "-k", ""]
        self.command += [f"--{name}={value}" for name, value in settings.items()]

    def create_database(self) -> str:
        """A new, empty database's URL."""
        name = f"db_{uuid.uuid4().hex[:12]}"
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{self.url.removesuffix('postgres')}{name}"

    def backends(self, url: str, state: str = "%") -> list[int]:
        """The ids of the server's processes for other connections to that database."""
        with psycopg.connect(url) as connection:
            query = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
            query += " AND backend_type = 'client backend' AND state LIKE %s"
            return [pid for (pid,) in connection.execute(query, [state])]

    @contextmanager
    def frozen(self, backends: list[int]) -> Iterator[None]:
        for pid in backends:
            os.kill(pid, signal.SIGSTOP)
        try:
            yield
        finally:
            for pid in backends:
                os.kill(pid, signal.SIGCONT)

    @contextmanager
    def read_only(self, url: str) -> Iterator[None]:
        """Connections that are made meanwhile stay read-only afterwards, like those to a demoted primary."""
        name = url.rpartition("/")[2]
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute(f"ALTER DATABASE {name} SET default_transaction_read_only = on")
            others = "pg_stat_activity WHERE datname = %s AND pid <> pg_backend_pid()"
            connection.execute(f"SELECT pg_terminate_backend(pid) FROM {others}", [name])
            try:
                yield
            finally:
                connection.execute(f"ALTER DATABASE {name} RESET default_transaction_read_only")

    def drop_database(self, url: str) -> None:
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def answers(self) -> bool:
        try:
            psycopg.connect(self.url).close()
        except psycopg.OperationalError:
            return False
        return True


class PgBouncer(Server):
    """In transaction mode, with one server connection that all its clients share."""

    stop_signal = signal.SIGKILL  # a background job inherits an ignored SIGQUIT, and SIGTERM may wait for clients

    def __init__(self, postgres: PostgresServer) -> None:
        super().__init__()
        self.account, self.url = postgres.account, postgres.url.replace(f":{postgres.port}/", f":{self.port}/")
        (self.folder / "users").write_text(f'"sentiq" "{postgres.password}"\n')
        (self.folder / "settings.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = scram-sha-256\nauth_file = users\npool_mode = transaction\ndefault_pool_size = 1\n"
        )
        if self.account:
            shutil.chown(self.folder, "nobody")
        self.command = [str(pgbouncer_program()), "settings.ini"]

    answers = PostgresServer.answers


def pgbouncer_program() -> str | None:
    return shutil.which("pgbouncer") or shutil.which("/usr/sbin/pgbouncer")
