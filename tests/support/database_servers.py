"""Real database servers on loopback, each in a folder of its own."""

import contextlib
import getpass
import os
import shutil
import socket
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psycopg
import pymysql
import pytest

PASSWORD = "fake p@ss/w#rd"


@dataclass
class Server:
    url: str
    cursor: Any
    drop_others: Any = None
    certificate: Any = None


def program(name):
    folders = [
        *map(str, Path("/usr/lib/postgresql").glob("*/bin")),
        "/usr/sbin",
        *os.get_exec_path(),
    ]
    return shutil.which(name, path=os.pathsep.join(folders)) or pytest.skip(f"{name} is absent")


def certificate(folder):
    """Make a self-signed certificate for 127.0.0.1, with key.pem beside it."""
    command = [program("openssl"), "req", "-x509", "-nodes", "-newkey", "rsa:2048"]
    command += ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    command += ["-keyout", "key.pem", "-out", "cert.pem"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    Path(folder, "key.pem").chmod(0o644)
    return Path(folder, "cert.pem")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextlib.contextmanager
def running(prepare, serve, connect):
    """Neither server runs as root, so there they run as nobody."""
    user = "nobody" if getpass.getuser() == "root" else None
    quiet = {"user": user, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        subprocess.run(prepare(folder), cwd=folder, check=True, **quiet)
        with subprocess.Popen(serve(folder), cwd=folder, **quiet) as process:
            try:
                for attempts_left in reversed(range(600)):
                    try:
                        connection = connect(folder)
                        break
                    except (psycopg.Error, pymysql.Error):
                        if not attempts_left or process.poll() is not None:
                            raise
                        time.sleep(0.1)
                with connection:
                    yield connection.cursor()
            finally:
                process.terminate()


@contextlib.contextmanager
def postgresql():
    initdb, postgres, port = program("initdb"), program("postgres"), free_port()
    setup = ["-U", "admin", "-E", "UTF8", "--no-locale", "--no-sync", "--auth-local=trust"]
    with running(
        lambda folder: [initdb, *setup, "--auth-host=scram-sha-256", f"{folder}/data"],
        lambda folder: [
            postgres,
            "-D",
            "data",
            "-h",
            "127.0.0.1",
            "-p",
            str(port),
            "-k",
            folder,
            "-F",
        ],
        lambda folder: psycopg.connect(
            host=folder, port=port, user="admin", dbname="postgres", autocommit=True
        ),
    ) as cursor:
        cursor.execute(f"CREATE USER shop SUPERUSER PASSWORD '{PASSWORD}'")

        def drop_others():
            cursor.execute(
                "SELECT pg_terminate_backend(pid, 5000) "
                "FROM pg_stat_activity WHERE usename = 'shop'"
            )

        yield Server(f"postgresql://shop:{PASSWORD}@127.0.0.1:{port}/postgres", cursor, drop_others)


@contextlib.contextmanager
def mysql():
    install, mariadbd, port = program("mariadb-install-db"), program("mariadbd"), free_port()
    login = "--auth-root-authentication-method=normal"
    made = []

    def serve(folder):
        made.append(certificate(folder))
        return [
            *("env", "TZ=CET-1CEST,M3.5.0,M10.5.0/3", mariadbd, "--no-defaults"),
            *(f"--datadir={folder}/data", f"--socket={folder}/socket"),
            *(f"--ssl-cert={folder}/cert.pem", f"--ssl-key={folder}/key.pem"),
            *("--bind-address=127.0.0.1", f"--port={port}", "--character-set-server=utf8mb4"),
        ]

    with running(
        lambda folder: [
            install,
            "--no-defaults",
            f"--datadir={folder}/data",
            login,
            "--skip-test-db",
        ],
        serve,
        lambda folder: pymysql.connect(
            unix_socket=f"{folder}/socket", user="root", autocommit=True
        ),
    ) as cursor:
        cursor.execute("CREATE DATABASE shop")
        cursor.execute("USE shop")
        cursor.execute(f"GRANT ALL ON shop.* TO shop@'127.0.0.1' IDENTIFIED BY '{PASSWORD}'")
        url = f"mysql://shop:{PASSWORD}@127.0.0.1:{port}/shop"
        yield Server(url, cursor, lambda: cursor.execute("KILL USER shop"), made[0])
