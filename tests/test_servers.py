"""The servers that every database test leans on."""

import subprocess
import sys
import time
from pathlib import Path

import psutil
import pymysql
import pytest
from sqlalchemy import make_url

from tests.servers import CHECKOUT


def query(url, *statements):
    url = make_url(url)
    connection = pymysql.connect(
        host=url.host, port=url.port, user=url.username, database=url.database, autocommit=True
    )
    with connection, connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)
        return list(cursor.fetchall())


def listening_addresses(server):
    connections = psutil.Process(server.process.pid).net_connections()
    return {each.laddr.ip for each in connections if each.status == psutil.CONN_LISTEN}


def test_server_is_the_flavour_asked_for_and_listens_on_loopback_only(server, server_url):
    [(version,)] = query(server_url, "SELECT VERSION()")
    assert ("MariaDB" in version) == (server.flavour == "mariadb")
    assert query(server_url, "SHOW TABLES") == []
    assert listening_addresses(server) == {"127.0.0.1"}


def test_committed_rows_survive_a_kill(server, server_url):
    query(server_url, "CREATE TABLE t (n INT PRIMARY KEY)", "INSERT INTO t VALUES (7)")
    server.kill()
    with pytest.raises(pymysql.OperationalError):
        query(server_url, "SELECT 1")
    server.restart()
    assert query(server_url, "SELECT n FROM t") == [(7,)]


def test_server_and_its_data_go_when_the_parent_is_killed(servers):
    servers("mariadb")  # skips where it is not installed
    script = (
        "from tests.servers import Server; s = Server('mariadb').start();"
        "print(s.process.pid, s.folder, flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], cwd=CHECKOUT, **pipes) as parent:
        pid, folder = parent.stdout.readline().strip().split(maxsplit=1)
        orphan = psutil.Process(int(pid))
        parent.kill()
    for _ in range(600):
        if not Path(folder).exists():
            break
        time.sleep(0.1)
    assert not Path(folder).exists()
    assert not orphan.is_running() or orphan.status() == psutil.STATUS_ZOMBIE


def test_galera_node_catches_up_on_what_it_missed(galera):
    first, second, third = galera.create_database()
    query(first, "CREATE TABLE t (n INT PRIMARY KEY)", "INSERT INTO t VALUES (1)")
    galera.nodes[2].kill()
    query(second, "SET wsrep_sync_wait = 1", "INSERT INTO t VALUES (2)")
    galera.nodes[2].start()
    assert query(third, "SET wsrep_sync_wait = 1", "SELECT n FROM t ORDER BY n") == [(1,), (2,)]
    for node in galera.nodes:
        assert node.status("cluster_size") == "3"
        assert listening_addresses(node) == {"127.0.0.1"}
