"""Throwaway MySQL, MariaDB and Galera servers on loopback, for tests and benchmarks.

with Server("mysql") as server:
    url = server.create_database()
"""

import contextlib
import functools
import itertools
import os
import random
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pymysql

HOST = "127.0.0.1"
FLAVOURS = ("mysql", "mariadb")
CHECKOUT = Path(__file__).resolve().parents[1]
PATIENCE_SECONDS = 120

# Commits still reach the operating system, so they survive a killed server; only fsync is spared.
_NO_FSYNC = ("--innodb-flush-log-at-trx-commit=2", "--innodb-doublewrite=0")
QUICK_SETTINGS = {
    "mysql": (
        *_NO_FSYNC,
        "--innodb-flush-method=nosync",
        "--innodb-file-per-table=0",
        "--skip-log-bin",
        "--performance-schema=OFF",
    ),
    "mariadb": (*_NO_FSYNC, "--innodb-file-per-table=0", "--debug-no-sync"),
}


class NotInstalled(RuntimeError):
    """The server's program is not on this machine. The message says how to get it."""


def _which(name):
    # Debian keeps servers in sbin, which an ordinary user's PATH lacks.
    return shutil.which(name) or shutil.which(name, path="/usr/sbin:/usr/local/sbin")


def _is_mysql(program):
    """MariaDB installs a `mysqld` too, so the name proves nothing."""
    if not program or not os.access(program, os.X_OK):
        return False
    version = subprocess.run([program, "--version"], capture_output=True, text=True).stdout
    return " Ver " in version and "mariadb" not in version.partition(" Ver ")[2].lower()


@functools.cache
def find_program(flavour):
    """Return the path of the flavour's server program, or raise NotInstalled."""
    if flavour == "mariadb":
        if program := _which("mariadbd"):
            return program
        raise NotInstalled("MariaDB is not installed: install the mariadb-server package")
    if chosen := os.environ.get("PLANTROOM_MYSQLD"):
        program = Path(chosen, "mysqld") if Path(chosen).is_dir() else Path(chosen)
        if not _is_mysql(program):
            raise ValueError(f"PLANTROOM_MYSQLD={chosen} is not MySQL's mysqld or its folder")
        return str(program)
    for program in (CHECKOUT / ".servers/mysql/bin/mysqld", _which("mysqld")):
        if _is_mysql(program):
            return str(program)
    raise NotInstalled("MySQL is not installed: run `make servers` or set PLANTROOM_MYSQLD")


_taken_ports = set()


def free_port():
    """Pick below the ephemeral range, where no client can take a stopped server's port."""
    chance = random.SystemRandom()  # a seeded test must not give two workers one port
    while True:
        port = chance.randrange(15_000, 32_000)
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind((HOST, port))
            if port not in _taken_ports:
                _taken_ports.add(port)
                return port


def _when_orphaned(script, argument):
    """Run a shell script once this process is gone: even `kill -9` closes the pipe."""
    return subprocess.Popen(
        ["sh", "-c", f"read _; {script}", "sh", str(argument)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def _dismiss(watcher):
    watcher.kill()
    watcher.communicate()


class Server:
    """One server process with stock settings, unless `arguments` adds to them.

    `datadir` is initialised if it is new or empty, and is kept. Without it, the data lives in a
    temporary folder that `close` removes. The account is `root`, with no password.
    """

    def __init__(self, flavour, arguments=(), datadir=None):
        if flavour not in FLAVOURS:
            raise ValueError(f"flavour must be one of {FLAVOURS}, not {flavour!r}")
        self.flavour = flavour
        self.program = find_program(flavour)
        self.arguments = list(arguments)
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix=f"plantroom-{flavour}-"))
        self.datadir = Path(datadir).resolve() if datadir else self.folder / "data"
        self.socket = self.folder / "socket"
        self.log = self.folder / "server.log"
        self.process = None
        self._numbers = itertools.count(1)
        self._sweeper = _when_orphaned('sleep 1; rm -rf -- "$1"', self.folder)

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *_):
        self.close()

    @property
    def url(self):
        """The root account's URL, with no database."""
        return f"mysql://root@{HOST}:{self.port}"

    @property
    def running(self):
        return self.process is not None and self.process.poll() is None

    def start(self):
        """Start on this server's port and data, and return once it answers."""
        if self.running:
            return self
        self.kill()
        self._prepare_data()
        # MySQL refuses a socket whose lock names a live pid, which a reused pid can be.
        self.socket.with_suffix(".lock").unlink(missing_ok=True)
        listen = [f"--bind-address={HOST}", f"--port={self.port}", f"--socket={self.socket}"]
        if self.flavour == "mysql":
            listen.append("--mysqlx=OFF")
        self._spawn([self.program, *self._base_options(), *listen, *self.arguments])
        self.wait_until(self._is_ready, "start")
        return self

    def stop(self):
        """Shut down cleanly, keeping the data."""
        if self.running:
            self.process.terminate()
            self.process.wait(PATIENCE_SECONDS)
        self.kill()

    def kill(self):
        """End the process as a crash would, keeping the data."""
        if self.process is None:
            return
        if self.running:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
        _dismiss(self._killer)
        self.process = None

    def restart(self):
        """Stop cleanly if running, then start on the same port and data."""
        self.stop()
        return self.start()

    def close(self):
        """End the process and remove the temporary folder."""
        self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)
        if self._sweeper.returncode is None:
            _dismiss(self._sweeper)

    def execute(self, *statements):
        """Run statements as root, and return the rows of the last one."""
        connection = pymysql.connect(
            unix_socket=str(self.socket), user="root", autocommit=True, ssl_disabled=True
        )
        with connection, connection.cursor() as cursor:
            for statement in statements:
                cursor.execute(statement)
            return list(cursor.fetchall())

    def create_database(self):
        """Create an empty database in the server's default character set; return its URL."""
        name = f"plantroom_{os.getpid()}_{self.port}_{next(self._numbers)}"
        self.execute(f"CREATE DATABASE {name}")
        return f"{self.url}/{name}"

    def drop_database(self, url):
        """Drop a database, first ending any session whose open transaction would block that."""
        name = url.rpartition("/")[2]
        sessions = f"SELECT id FROM information_schema.processlist WHERE db = '{name}'"
        for (session,) in self.execute(sessions):
            with contextlib.suppress(pymysql.OperationalError):  # it ended by itself
                self.execute(f"KILL {session}")
        self.execute("SET lock_wait_timeout = 30", f"DROP DATABASE IF EXISTS {name}")

    def wait_until(self, condition, goal):
        """Poll until `condition()` holds. If it never does, raise with the server's log."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.running and time.monotonic() < deadline:
            with contextlib.suppress(pymysql.MySQLError):
                if condition():
                    return
            time.sleep(0.05)
        raise self._failure(goal)

    def _is_ready(self):
        return bool(self.execute("SELECT 1"))

    def _account_options(self):
        return ["--user=root"] if os.geteuid() == 0 else []

    def _base_options(self):
        # Servers that share a tmpdir delete each other's temporary tables as they start.
        folders = [f"--datadir={self.datadir}", f"--tmpdir={self.folder}"]
        return ["--no-defaults", *folders, *self._account_options()]

    def _prepare_data(self):
        if (self.datadir / "mysql").is_dir():
            return
        self.datadir.mkdir(parents=True, exist_ok=True)
        if self.flavour == "mysql":
            program = self.program
            options = ["--initialize-insecure", "--innodb-flush-method=nosync"]
        else:
            program = _which("mariadb-install-db")
            options = ["--auth-root-authentication-method=normal", "--skip-test-db"]
            options += ["--skip-name-resolve", "--debug-no-sync"]
        self._spawn([program, *self._base_options(), *options])
        if self.process.wait(PATIENCE_SECONDS):
            raise self._failure("initialise its data")
        self.kill()

    def _spawn(self, command):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.folder,
                start_new_session=True,
            )
        self._killer = _when_orphaned('kill -s KILL -- "-$1"', self.process.pid)

    def _failure(self, goal):
        self.kill()
        tail = self.log.read_text(errors="replace")[-3000:]
        return RuntimeError(f"{self.flavour} on port {self.port} did not {goal}:\n{tail}")


class GaleraNode(Server):
    """A MariaDB server that counts as started once it is in sync with its cluster."""

    def __init__(self, address, cluster, provider):
        transfer = f"{HOST}:{free_port()}"
        options = [
            f"gmcast.listen_addr=tcp://{address}",
            f"ist.recv_addr={transfer}",
            f"ist.recv_bind={transfer}",
        ]
        arguments = [
            "--binlog-format=ROW",
            "--innodb-autoinc-lock-mode=2",
            "--wsrep-on=ON",
            f"--wsrep-provider={provider}",
            f"--wsrep-cluster-address=gcomm://{','.join(cluster)}",
            f"--wsrep-node-address={address}",
            f"--wsrep-provider-options={';'.join(options)}",
            f"--wsrep-sst-receive-address={HOST}:{free_port()}",
        ]
        super().__init__("mariadb", arguments)
        self.datadir.mkdir()
        if os.geteuid() == 0:
            for folder in (self.folder, self.datadir):
                shutil.chown(folder, "mysql", "mysql")

    def found_cluster(self):
        super()._prepare_data()
        self.arguments.append("--wsrep-new-cluster")
        try:
            self.start()
        finally:
            self.arguments.pop()

    def status(self, name):
        return self.execute(f"SHOW STATUS LIKE 'wsrep_{name}'")[0][1]

    def _is_ready(self):
        return self.status("local_state_comment") == "Synced" and self.status("ready") == "ON"

    def _account_options(self):
        # Started by root, rsync drops its rights and cannot write the state that it receives.
        return ["--user=mysql"] if os.geteuid() == 0 else []

    def _prepare_data(self):
        """A joining node gets its data from the cluster."""


class Galera:
    """Three nodes. `nodes[i].kill()` crashes one, and `nodes[i].start()` has it rejoin."""

    def __init__(self):
        providers = sorted(Path("/usr").glob("lib*/galera*/libgalera_smm.so"))
        if not providers or not _which("rsync"):
            raise NotInstalled("Galera is not installed: install the galera-4 and rsync packages")
        cluster = [f"{HOST}:{free_port()}" for _ in range(3)]
        self.nodes = [GaleraNode(address, cluster, providers[0]) for address in cluster]

    __enter__ = Server.__enter__
    __exit__ = Server.__exit__

    def start(self):
        """Start every node that is down, and return once all three are in sync."""
        if not any(node.running for node in self.nodes):
            self.nodes[0].found_cluster()
        for node in self.nodes:
            node.start()
        for node in self.nodes:
            node.wait_until(node._is_ready, "sync")  # a donor falls behind while it donates
        return self

    def create_database(self):
        """Create one empty database, and return its URL on each node."""
        name = self.nodes[0].create_database().rpartition("/")[2]
        for node in self.nodes[1:]:
            node.wait_until(
                functools.partial(node.execute, f"SHOW DATABASES LIKE '{name}'"), "sync"
            )
        return [f"{node.url}/{name}" for node in self.nodes]

    def close(self):
        for node in self.nodes:
            node.close()
