"""Accounts made by the statements in docs/mysql.md, and the secrecy of their passwords."""

import re
import secrets
from pathlib import Path
from urllib.parse import quote

import pytest

from plantroom.schema import connect
from plantroom.simulation import TARGET, ChillerPlant, write_gearbox
from tests.plantroom.admin.plant import command, contents
from tests.servers import HOST, free_port

MANUAL = Path(__file__).parents[3] / "docs" / "mysql.md"
ACCOUNTS, MOVE_SPLIT = re.findall(r"```mysql\n(.*?)```", MANUAL.read_text(), re.DOTALL)
SECRET = "Zq7tango"
PASSWORD = f"{SECRET}@/%:#"


class Accounts:
    def __init__(self, server):
        self.server, self.tag = server, secrets.token_hex(4)

    def run(self, statements):
        named = re.sub(r"\b(plant|loader|analyst)\b", rf"\g<1>{self.tag}", statements)
        self.server.execute(*named.replace("PASSWORD", PASSWORD).strip().rstrip(";").split(";"))

    def url(self, user):
        place = f"{HOST}:{self.server.port}/plant{self.tag}"
        return f"mysql://{user}{self.tag}:{quote(PASSWORD, safe='')}@{place}"


@pytest.fixture
def accounts(server):
    made = Accounts(server)
    made.run(ACCOUNTS)
    yield made
    server.drop_database(made.url("loader"))
    made.run("DROP USER 'loader'@'%', 'analyst'@'%'")


def succeed(url, *commands):
    for words in commands:
        result = command(*words, "--db", url)
        assert result.exit_code == 0, (words, result.output)
        assert SECRET not in result.output


def test_the_loader_does_everything_and_the_analyst_only_reads(accounts, tmp_path):
    loader, analyst = accounts.url("loader"), accounts.url("analyst")
    write_gearbox(tmp_path / "gearbox", 4, 2048)
    succeed(
        loader,
        ["load", "gearbox", tmp_path / "gearbox"],
        ["load", "chiller", ChillerPlant(300, 3).write(tmp_path / "a.csv"), "--target", TARGET],
        ["load", "chiller", ChillerPlant(400, 4).write(tmp_path / "wider.csv")],
        ["split", "--ratio", "0.6"],
        ["train", "id3", "gearbox"],
        ["unload", "6", "--yes"],
    )
    succeed(
        analyst,
        ["status"],
        ["loads"],
        ["runs"],
        ["show", "1"],
        ["sql", "SELECT * FROM chiller_test"],
        ["export", "gearbox", "--out", tmp_path / "out.csv"],
        ["report", "--out", tmp_path / "report.html"],
        ["db", "check"],
        ["db", "copy", tmp_path / "backup.db"],
    )
    for words in (["drop", "chiller", "--yes"], ["split", "--ratio", "0.5"]):
        refused = command(*words, "--db", analyst)
        assert refused.exit_code == 1
        assert "docs/mysql.md" in refused.stderr
    accounts.run(MOVE_SPLIT)
    succeed(analyst, ["split", "--ratio", "0.5"])
    succeed(loader, ["drop", "chiller", "--yes"], ["db", "upgrade"], ["db", "check"])


def test_the_loader_can_receive_a_copy_and_run_a_job(accounts, tmp_path, monkeypatch):
    url, source = accounts.url("loader"), tmp_path / "source.db"
    log = ChillerPlant(100, 2).write(tmp_path / "a.csv")
    succeed(source, ["load", "chiller", log, "--target", TARGET], ["db", "copy", url])
    (tmp_path / "bad.csv").write_text("no,time\n1,2\n")
    job = tmp_path / "job.toml"
    job.write_text(f'database = "{url}"\n[[source]]\nkind = "chiller"\npath = "."\n')
    result = command("run", job, "--verbose", "--json")
    assert result.exit_code == 3
    with connect(url) as db:
        assert SECRET not in result.output + repr(contents(db))


def test_no_error_shows_a_password(server, tmp_path):
    there = f"{HOST}:{server.port}"
    addresses = [
        f"mysql://nobody:{SECRET}@{there}/plant",
        f"mysql://nobody:{SECRET}@{HOST}:{free_port()}/plant",
        f"mysql://nobody@{there}/plant?password={SECRET}",
        f"mysql://nobody:{SECRET}@{there}/plant?no_such_option=1",
        f"mysql://nobody:{SECRET}@{there}/plant?ssl_ca={tmp_path}/absent.pem",
        f"mysql://nobody:a@{SECRET}@{there}/plant",
        f"mysql://nobody:{SECRET}@{there}",
        f"mysql://nobody:{SECRET}/plant",
        f"postgresql://nobody:{SECRET}@{there}/plant",
        f"nobody:{SECRET}@{there}/plant",
    ]
    for address in addresses:
        (job := tmp_path / "job.toml").write_text(f'database = "{address}"\nreport = "r.html"')
        (tmp_path / "env.toml").write_text(f'database_env = "{address}"\nreport = "r.html"')
        for words in (
            ["status", "--db", address],
            ["db", "upgrade", "--db", address],
            ["db", "copy", address],
            ["db", "copy", "plant.db", address],
            ["run", job],
            ["run", tmp_path / "env.toml"],
        ):
            result = command(*words)
            assert result.exit_code in (1, 2), words
            assert SECRET not in result.output, words


def test_naming_an_authority_verifies_the_server(servers, new_database):
    url, folder = new_database("mysql"), servers("mysql").datadir
    cipher = ["sql", "SHOW STATUS LIKE 'Ssl_version'", "--db"]
    signer = f"{url}?ssl_ca={folder / 'ca.pem'}"
    assert "TLSv1" in command(*cipher, f"{signer}&ssl_check_hostname=false").stdout
    assert "certificate" in command(*cipher, signer).stderr
    stranger = f"{url}?ssl_ca={folder / 'client-cert.pem'}&ssl_check_hostname=false"
    assert "certificate" in command(*cipher, stranger).stderr
    without_tls = f"{new_database('mariadb')}?ssl_ca={folder / 'ca.pem'}"
    assert command(*cipher, without_tls).exit_code == 1


@pytest.mark.parametrize("server", ["mysql"], indirect=True)
def test_the_loader_needs_each_of_its_grants(accounts, tmp_path):
    log, wider = (ChillerPlant(20, n).write(tmp_path / f"{n}.csv") for n in (2, 3))
    work = [["load", "chiller", log, "--target", TARGET], ["load", "chiller", wider]]
    work += [["drop", "chiller", "--yes"]]
    for grant in re.search(r"GRANT (.*)", ACCOUNTS)[1].split(", "):
        if grant == "REFERENCES":  # Only the set-up needs it.
            accounts.run("DROP DATABASE plant; CREATE DATABASE plant")
        accounts.run(f"REVOKE {grant} ON plant.* FROM 'loader'@'%'")
        results = (command(*words, "--db", accounts.url("loader")) for words in work)
        assert any("docs/mysql.md" in result.stderr for result in results), grant
        accounts.run(f"GRANT {grant} ON plant.* TO 'loader'@'%'")
        succeed(accounts.url("loader"), *work)
