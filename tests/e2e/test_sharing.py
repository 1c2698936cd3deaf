"""open and share, against real curl and an nginx on loopback."""

import json
import os
import re
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from harness import MEMPROF, TOOLS, memprof, run
from made_files import made

TRACE = "kineto.json.gz"
SECRET = "hunter2token"
NAME = r"ada_[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}_kineto\.json\.gz\.json"


def spare_port():
    with socket.create_server(("127.0.0.1", 0)) as spare:
        return spare.getsockname()[1]


def curl(*words, **options):
    return run("curl", "--noproxy", "*", "-sS", *words, **options).stdout


@pytest.fixture
def nginx():
    """Stores what is put under /traces/, and refuses the rest."""
    port, here = spare_port(), Path.cwd()
    folders = " ".join(
        f"{kind}_temp_path {here}/temp;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    Path("nginx.conf").write_text(
        f"daemon off; master_process off; pid {here}/pid; {'user root;' * (os.geteuid() == 0)} events {{}}"
        f"http {{ access_log off; {folders} server {{ listen 127.0.0.1:{port}; root {here}/site;"
        "client_max_body_size 0; location /traces/ { dav_methods PUT; create_full_put_path on; }"
        "location / { return 403; } } }"
    )
    with subprocess.Popen([TOOLS / "nginx/usr/sbin/nginx", "-e", "stderr", "-c", here / "nginx.conf"]) as server:
        while not Path("pid").exists() and server.poll() is None:
            time.sleep(0.02)
        yield f"http://127.0.0.1:{port}"
        server.terminate()


def share(to, url, **options):
    return memprof("share", made(TRACE), "--to", to, "--url", url, env={"USER": "ada", "no_proxy": "*"}, **options)


def test_the_link_leads_to_the_uploaded_trace(nginx):
    link = share(f"curl -T {{file}} '{nginx}/traces/{{name}}'", f"{nginx}/traces/{{name}}").stdout.strip()
    assert re.fullmatch(rf"https://ui\.perfetto\.dev/#!/\?url={nginx}/traces/{NAME}", link)
    assert json.loads(curl("-f", link.partition("url=")[2]))["traceEvents"]


@pytest.mark.parametrize(("is_alive", "cause"), [(True, "403"), (False, "connect")])
def test_a_failed_upload_gives_its_cause_and_no_link_or_secret(nginx, is_alive, cause):
    server = nginx if is_alive else f"http://127.0.0.1:{spare_port()}"
    result = share(f"curl -u me:{SECRET} -T {{file}} {server}/{{name}}?key={SECRET}", server + "/{name}", status=2)
    assert (result.stdout, cause in result.stderr, SECRET in result.stderr) == ("", True, False)


def test_a_command_that_repeats_its_arguments_leaks_none_and_no_shell_runs():
    result = share(f"ls {{file}}.absent $(touch${{IFS}}ran) {SECRET}", "{name}", status=2)
    assert ("No such file" in result.stderr, SECRET in result.stderr, Path("ran").exists()) == (True, False, False)


def test_a_folder_and_no_default():
    Path("team").mkdir()
    share("team", "https://example.org/{name}")
    (name,) = os.listdir("team")
    assert re.fullmatch(NAME, name)
    assert "no default destination" in memprof("share", made(TRACE), status=2).stderr


@pytest.mark.parametrize("flags", [[], ["--perfetto"]])
@pytest.mark.usefixtures("perfetto_port")
def test_open_over_ssh_serves_only_that_file_once(flags):
    with subprocess.Popen(
        [MEMPROF, "open", made(TRACE), "--timeout=20s", *flags],
        env=os.environ | {"SSH_CONNECTION": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as server:
        url = server.stdout.readline().strip().rpartition("url=")[2]
        port = re.search(r":(\d+)/", url)[1]
        assert curl("-i", f"http://127.0.0.1:{port}/trace.json").startswith("HTTP/1.1 404")
        reply = curl("-i", url)
        assert ("Allow-Origin: https://ui.perfetto.dev" in reply, '"traceEvents"' in reply) == (bool(flags),) * 2
        assert ("<!doctype html>" in reply) != bool(flags)
        assert f"ssh -N -L {port}:127.0.0.1:{port} " in server.stderr.read()
    assert server.returncode == 0


def test_open_starts_the_browser_and_gives_up_in_time(monkeypatch):
    monkeypatch.delenv("SSH_CONNECTION", raising=False)
    fetched = memprof("open", made(TRACE), env={"BROWSER": "curl", "no_proxy": "*"})
    assert fetched.stdout.rstrip().endswith("</html>")
    assert (
        "no browser fetched" in memprof("open", made(TRACE), "--timeout=0.1s", env={"BROWSER": "true"}, status=2).stderr
    )


@pytest.mark.skipif(os.geteuid() != 0, reason="it takes root to become another user")
def test_a_user_with_no_name_and_no_terminal_is_known_by_number():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        shutil.copy(MEMPROF, folder)
        shutil.copy(made(TRACE), folder)
        command = ["./memprof", "share", TRACE, "--to", "."]
        subprocess.run(
            command, cwd=folder, env={}, user=54321, stdin=subprocess.DEVNULL, start_new_session=True, check=True
        )
        assert [name for name in os.listdir(folder) if re.fullmatch(NAME.replace("ada", "(uid)?54321"), name)]
