"""TLS, SSH, and servers that restart."""

import getpass
import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pymysql
import pytest
import trustme
from sqlalchemy import func, select

from phpclaw_admin.sites import wordpress_tables as wp
from phpclaw_admin.sites.discovery import SiteRequest, discover, forget
from phpclaw_admin.sites.drivers import mysql
from phpclaw_admin.sites.drivers.tunnel import forwards_to_sockets
from phpclaw_admin.sites.errors import SiteUnavailableError
from phpclaw_admin.sites.site import Site
from phpclaw_admin.sites.spec import SiteSpec
from tests.support.servers import IS_ROOT, PostgreSQL, Server, free_port, program, wait_until
from tests.support.tiny_sites import joomla_sql, wordpress_sql, write_wp_config


def add(**fields):
    return Site(discover(SiteRequest("test", **fields), Path("unused")))


def database_on(server):
    name = server.create_database()
    server.sql(wordpress_sql("wp_", "Far away"), name)
    return name


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("tls"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    trustme.CA().cert_pem.write_to_path(folder / "other-ca.pem")
    return folder


@pytest.fixture(scope="module")
def tls_server(certificates, site_server_class):
    pair = [f"--ssl-{part}={certificates}/server.pem" for part in ("cert", "key")]
    with site_server_class(*pair, "--require-secure-transport=ON") as server:
        server.database = database_on(server)
        yield server


def is_encrypted(site):
    with site.reader() as db:
        return bool(db.run_sql("SHOW SESSION STATUS LIKE 'Ssl_cipher'", 1)[1][0][1])


@pytest.mark.parametrize("query", ["", "?ssl-mode=REQUIRED", "?ssl_ca={}/ca.pem"])
def test_tls_by_url(tls_server, certificates, query):
    assert is_encrypted(add(database_url=tls_server.url(tls_server.database) + query.format(certificates)))


@pytest.mark.parametrize(
    "query", ["?ssl_ca={}/other-ca.pem", "?ssl_ca={}/none.pem", "?ssl_mode=verify_identity"]
)
def test_a_certificate_that_cannot_be_verified_is_refused(tls_server, certificates, query):
    with pytest.raises(SiteUnavailableError, match=r"^TLS to the database host.*ssl_mode=verify_identity"):
        add(database_url=tls_server.url(tls_server.database) + query.format(certificates))


def test_tls_by_configuration(tls_server, certificates, tmp_path):
    host, flags = f"127.0.0.1:{tls_server.port}", "define('MYSQL_CLIENT_FLAGS', MYSQLI_CLIENT_SSL);"
    write_wp_config(tmp_path, tls_server.database, "tester", tls_server.password, host, flags)
    assert is_encrypted(add(path=tmp_path))
    (tmp_path / "wp-config.php").unlink()
    tls_server.sql(joomla_sql("jos_"), name := tls_server.create_database())
    (tmp_path / "configuration.php").write_text(f"""<?php class JConfig {{
        public $host = '{host}', $user = 'tester', $password = '{tls_server.password}', $db = '{name}';
        public $dbencryption = 1, $dbsslverifyservercert = true, $dbsslca = '{certificates}/ca.pem'; }}""")
    assert is_encrypted(add(path=tmp_path))


@pytest.mark.parametrize("server_name", ["site_server", "postgresql"])
def test_required_tls_never_falls_back_to_plain_text(request, server_name):
    server = request.getfixturevalue(server_name)
    with pytest.raises(SiteUnavailableError, match=r"^TLS.*ssl_mode=required"):
        add(database_url=server.url(database_on(server)) + "?ssl_mode=required")


def test_a_server_that_insists_on_tls_names_ssl_mode(tls_server):
    with pytest.raises(SiteUnavailableError, match="ssl_mode"):
        add(database_url=tls_server.url(tls_server.database) + "?ssl_mode=disabled")


@pytest.mark.parametrize("answer", [b"", b"\x15\x03\x01\x00\x02\x02\x46", b"no TLS here"])
def test_a_failed_negotiation_names_ssl_mode(site_server, answer):
    """An old server hangs up, or sends the alert for a version of TLS that it does not know."""
    with socket.create_connection(("127.0.0.1", site_server.port)) as real:
        greeting = bytearray(real.recv(1000))
    # After the version come a thread's id, some salt and the capabilities, of which this one offers TLS.
    greeting[greeting.index(0, 5) + 15] |= 0x08

    def negotiate():
        with old.accept()[0] as client:
            client.sendall(greeting)
            client.recv(36, socket.MSG_WAITALL)
            client.recv(5000)
            client.sendall(answer)

    with socket.create_server(("127.0.0.1", 0)) as old:
        threading.Thread(target=negotiate, daemon=True).start()
        with pytest.raises(SiteUnavailableError, match=r"^TLS.*ssl_mode=disabled"):
            add(database_url=f"mysql://reader@127.0.0.1:{old.getsockname()[1]}/shop")


@pytest.mark.parametrize("query", ["", "?ssl_mode=disabled"])
def test_a_first_login_to_a_server_without_tls(site_server, query):
    """MySQL 8 has no cached password yet, so caching_sha2_password takes its long way."""
    database = database_on(site_server)
    site_server.add_user(database, "Pa55-wörd", f"SELECT ON {database}.*")
    url = f"mysql://{database}@127.0.0.1:{site_server.port}/{database}{query}"
    with pytest.raises(SiteUnavailableError, match="or its password"):
        add(database_url=url, database_password="wrong")
    assert not is_encrypted(add(database_url=url, database_password="Pa55-wörd"))


def test_an_account_with_no_connection_left_says_so(site_server):
    database = database_on(site_server)
    site_server.add_user(database, "pw", f"SELECT ON {database}.*")
    site_server.sql(f"ALTER USER {database}@'127.0.0.1' WITH MAX_USER_CONNECTIONS 1")
    with (
        pymysql.connect(host="127.0.0.1", port=site_server.port, user=database, password="pw"),
        pytest.raises(SiteUnavailableError, match="no more connections"),
    ):
        add(database_url=f"mysql://{database}:pw@127.0.0.1:{site_server.port}/{database}")


def test_the_servers_own_sql_mode_and_language_do_not_apply(site_server):
    url = site_server.url(database_on(site_server))
    site_server.sql("SET GLOBAL sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES'; SET GLOBAL lc_messages = 'de_DE'")
    try:
        with add(database_url=url).reader() as db:
            assert db.run_sql(r"""SELECT "a", 'b\'c', @@lc_messages""", 1)[1] == [("a", "b'c", "en_US")]
    finally:
        site_server.sql("SET GLOBAL sql_mode = DEFAULT; SET GLOBAL lc_messages = 'en_US'")


def restart_and_recover(server, site):
    with site.reader() as db:
        db.rows(select(wp.options.c.option_name))
        server.stop()
        try:
            with pytest.raises(SiteUnavailableError, match="was lost"):
                db.rows(select(wp.options.c.option_name))
            with pytest.raises(SiteUnavailableError, match="Cannot reach the database host"):
                site.profile()
        finally:
            server.start()
    assert site.profile().title == "Far away"
    server.stop()
    server.start()
    assert site.profile().title == "Far away"


def test_mysql_restarts(site_server):
    restart_and_recover(site_server, add(database_url=site_server.url(database_on(site_server))))


def test_postgresql_restarts():
    with PostgreSQL() as server:
        restart_and_recover(server, add(database_url=server.url(database_on(server))))


def test_a_server_that_never_answers_is_given_up_on(monkeypatch):
    monkeypatch.setattr(mysql, "CONNECT_SECONDS", 0.2)
    with (
        socket.create_server(("127.0.0.1", 0)) as silent,
        pytest.raises(SiteUnavailableError, match="timed out"),
    ):
        add(database_url=f"mysql://reader@127.0.0.1:{silent.getsockname()[1]}/shop")


def test_a_frozen_postgresql_is_given_up_on(postgresql, monkeypatch):
    monkeypatch.setattr("phpclaw_admin.sites.drivers.postgresql.CONNECT_SECONDS", 1)
    spec = add(database_url=postgresql.url(database_on(postgresql))).spec
    with Site(replace(spec, time_limit=0.1)).reader() as db:
        backend = db.scalar(select(func.pg_backend_pid()))
        os.kill(backend, signal.SIGSTOP)
        try:
            with pytest.raises(SiteUnavailableError, match="was lost"):
                db.scalar(select(1))
        finally:
            os.kill(backend, signal.SIGCONT)
        assert db.scalar(select(1)) == 1


class SSHD(Server):
    def install(self):
        for name in ("host", "user", "stranger"):
            command = [program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", self.folder / name]
            subprocess.run(command, check=True)
        if IS_ROOT:
            Path("/run/sshd").mkdir(exist_ok=True)

    def command(self):
        settings = {
            "ListenAddress": f"127.0.0.1:{self.port}",
            "AuthorizedKeysFile": self.folder / "user.pub",
            "PidFile": "none",
            "StrictModes": "no",
            "KexAlgorithms": "curve25519-sha256",
        }
        options = [f"-o{name}={value}" for name, value in settings.items()]
        return [program("sshd"), "-D", "-e", "-f", os.devnull, "-h", self.folder / "host", *options]

    def stop(self):
        """Open sessions end too, as when the machine restarts."""
        for session in children_of(self.process.pid):
            for pid in [*children_of(session), session]:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGTERM)
        super().stop()


def children_of(pid):
    try:
        return [
            int(child)
            for task in Path(f"/proc/{pid}/task").iterdir()
            for child in (task / "children").read_text().split()
        ]
    except FileNotFoundError:
        return []


@pytest.fixture
def sshd(tmp_path, monkeypatch):
    """The `ssh` on the path is the system's, with this test's key and known hosts in place of the user's."""
    with SSHD() as server:
        server.address = f"{getpass.getuser()}@127.0.0.1:{server.port}"
        known = server.folder / "known_hosts"
        known.write_text(f"[127.0.0.1]:{server.port} {(server.folder / 'host.pub').read_text()}")
        options = f"-F none -i {server.folder}/user -o IdentitiesOnly=yes -o UserKnownHostsFile={known}"
        (tmp_path / "ssh").write_text(f'#!/bin/sh\nexec {program("ssh")} {options} "$@"\n')
        (tmp_path / "ssh").chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
        yield server


@pytest.mark.parametrize("server_name", ["site_server", "postgresql"])
def test_a_tunnel_survives_a_restart_of_sshd_and_ends_with_the_site(request, sshd, server_name):
    server = request.getfixturevalue(server_name)
    key = sshd.folder / "user.pub"
    only_forwarding = f'restrict,port-forwarding,permitopen="127.0.0.1:{server.port}",command="false"'
    key.write_text(f"{only_forwarding} {key.read_text()}")
    site = add(database_url=server.url(database_on(server)), ssh=sshd.address)
    assert site.profile().title == "Far away"
    assert children_of(sshd.process.pid)
    sshd.stop()
    with pytest.raises(SiteUnavailableError, match=r"^SSH to .* failed: .*refused"):
        site.profile()
    sshd.start()
    assert site.profile().title == "Far away"
    forget(site.spec)
    wait_until(lambda: not children_of(sshd.process.pid), "the tunnel to close", 10)


def test_a_tunnel_to_the_servers_socket(sshd, site_server):
    url = f"mysql://root@localhost/{database_on(site_server)}?unix_socket={site_server.socket}"
    if forwards_to_sockets(program("ssh")):
        site = add(database_url=url, ssh=sshd.address)
        assert site.profile().title == "Far away"
        forget(site.spec)
    else:
        with pytest.raises(SiteUnavailableError, match=r"OpenSSH 9\.4"):
            add(database_url=url, ssh=sshd.address)


def test_tunnels_and_direct_connections_share_one_limit(sshd, site_server):
    database = site_server.create_database()
    site_server.sql("".join(wordpress_sql(f"s{number}_", number) for number in range(12)), database)
    direct = SiteSpec("test", "wordpress", site_server.url(database), "")
    for number in range(12):
        spec = replace(direct, prefix=f"s{number}_", ssh=sshd.address if number % 3 == 0 else None)
        assert Site(spec).profile().title == str(number)
    count = f"SELECT COUNT(*) FROM information_schema.processlist WHERE db = '{database}'"
    wait_until(lambda: int(site_server.sql(count)) <= 8, "closed connections to go", 5)
    forget(direct)


def test_no_ssh_outlives_a_process_that_is_killed(sshd, site_server):
    url = site_server.url(database_on(site_server))
    request = f"SiteRequest('test', database_url={url!r}, ssh={sshd.address!r})"
    script = f"from phpclaw_admin.sites.discovery import *; discover({request}, Path()); print(); input()"
    command = [sys.executable, "-u", "-c", f"from pathlib import Path; {script}"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        assert children_of(sshd.process.pid)
        process.kill()
    wait_until(lambda: not children_of(sshd.process.pid), "the tunnel to close", 10)


def test_tunnel_failures_name_their_cause(sshd, site_server):
    url, stranger = site_server.url(database_on(site_server)), (sshd.folder / "stranger.pub").read_text()
    with pytest.raises(SiteUnavailableError, match="not from there to the host"):
        add(database_url=f"mysql://reader@127.0.0.1:{free_port()}/shop", ssh=sshd.address)
    with pytest.raises(SiteUnavailableError, match="or its password"):
        add(database_url=url, database_password="wrong", ssh=sshd.address)
    (sshd.folder / "user.pub").write_text(stranger)
    with pytest.raises(SiteUnavailableError, match="Permission denied"):
        add(database_url=url, ssh=sshd.address)
    for known in (f"[127.0.0.1]:{sshd.port} {stranger}", ""):
        (sshd.folder / "known_hosts").write_text(known)
        with pytest.raises(SiteUnavailableError, match="host key"):
            add(database_url=url, ssh=sshd.address)
