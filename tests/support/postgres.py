"""A throwaway PostgreSQL on loopback."""

import os
import shutil
import subprocess
import tempfile
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.support.places import free_port, program


class Postgres:
    password = "pg-secret-31f7"

    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        # PostgreSQL refuses to run as root.
        self.user = "nobody" if os.geteuid() == 0 else None
        (folder / "password").write_text(self.password)
        if self.user:
            shutil.chown(folder, self.user)
        self._run("initdb", "-D", "data", "-U", "swaygate", "-EUTF8", "-Amd5", "--pwfile=password")

    def _run(self, name, *words):
        command = [program(name), *words]
        subprocess.run(command, cwd=self.folder, user=self.user, check=True, capture_output=True)

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k {self.folder}"
        self._run("pg_ctl", "-D", "data", "-l", "log", "-o", options, "--wait", "start")

    def crash(self):
        self._run("pg_ctl", "-D", "data", "--mode", "immediate", "--wait", "stop")

    @contextmanager
    def frozen(self):
        """As a paused machine is: connections stay open, and nothing answers."""
        leader = psutil.Process(int((self.folder / "data/postmaster.pid").read_text().split()[0]))
        leader.suspend()
        stopped = [leader]
        try:
            for process in leader.children():
                with suppress(psutil.NoSuchProcess):
                    process.suspend()
                    stopped.append(process)
            yield
        finally:
            for process in reversed(stopped):
                process.resume()

    @contextmanager
    def locked(self, url, mode="ACCESS EXCLUSIVE"):
        import psycopg

        with psycopg.connect(url) as connection:
            connection.execute(f"LOCK TABLE certificates, public_keys IN {mode} MODE")
            yield connection

    def new_database(self):
        import psycopg

        name = f"test_{uuid.uuid4().hex}"
        base = f"postgresql://swaygate:{self.password}@127.0.0.1:{self.port}"
        with psycopg.connect(f"{base}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{base}/{name}"


@contextmanager
def postgres_server():
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(Path(folder))
        server.start()
        try:
            yield server
        finally:
            if (server.folder / "data/postmaster.pid").exists():
                server.crash()
