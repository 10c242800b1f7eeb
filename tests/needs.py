"""The programs that the tests need and pip cannot install.

`python -m tests.needs` fetches the missing ones into `build/`, without root, from Debian's packages or
conda-forge. `--debian` prints the Debian packages to install instead, and `--real` adds the large servers
of `make test-real`.
"""

import glob
import os
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

BUILD = Path(__file__).parents[1] / "build"
LAUNCHERS, UNPACKED, CONDA = BUILD / "bin", BUILD / "debian", BUILD / "tools"
FETCH_SECONDS = 600


class Program(NamedTuple):
    debian: str = ""
    conda_forge: str = ""
    trial: tuple[str, ...] = ("--version",)
    """Arguments with which it succeeds only if it works on this machine."""
    large: bool = False


_DRAW = ("--no-sandbox", "--disable-background-networking", "--user-data-dir=profile", "--dump-dom", "data:,")
PROGRAMS = {
    "bwrap": Program("bubblewrap", "bubblewrap", ("--unshare-all", "--ro-bind", "/", "/", "true")),
    "chromium-headless-shell": Program("chromium-headless-shell", "", _DRAW),
    "curl": Program("curl", "curl"),
    "docker-compose": Program("", "docker-compose", ("config", "--help")),
    "firefox-esr": Program("firefox-esr"),
    "helm": Program("", "kubernetes-helm", ("version",)),
    "initdb": Program("postgresql", "postgresql"),
    "jq": Program("jq", "jq"),
    "prometheus": Program("prometheus", "prometheus"),
    "prometheus-alertmanager": Program("prometheus-alertmanager"),
    "promtool": Program("prometheus", "prometheus"),
    "systemd-analyze": Program("systemd"),
    "etcd": Program("", "etcd", large=True),
    "kube-apiserver": Program("", "kubernetes-server", large=True),
    "opensearch": Program("", "opensearch", large=True),
    "victoria-metrics": Program("victoria-metrics", large=True),
}


def search_path():
    """The machine's own programs come before fetched ones."""
    postgresql = sorted(glob.glob("/usr/lib/postgresql/*/bin"), reverse=True)
    folders = ["/usr/libexec/docker/cli-plugins", *os.get_exec_path(), *postgresql, LAUNCHERS, CONDA / "bin"]
    return os.pathsep.join(dict.fromkeys(map(str, folders)))


def find(name):
    return shutil.which(name, path=search_path())


@cache
def works(name):
    if not (path := find(name)):
        return False
    with TemporaryDirectory() as folder, suppress(OSError, subprocess.SubprocessError):
        # PostgreSQL refuses root, and another user may be unable to reach the checkout.
        user = database_user() if name == "initdb" else None
        trial = [path, *PROGRAMS[name].trial]
        subprocess.run(trial, cwd=folder, user=user, check=True, capture_output=True, timeout=60)
        return True
    return False


def database_user():
    return "nobody" if os.geteuid() == 0 else None


def _missing(source, large=False):
    return {
        name: package
        for name, each in PROGRAMS.items()
        if (package := getattr(each, source)) and not find(name) and (large or not each.large)
    }


def _run(*command):
    subprocess.run(command, check=True, capture_output=True, timeout=FETCH_SECONDS)


def _unpack_from_debian(package):
    """With package lists of its own, so that it needs no root and changes nothing outside `build/`."""
    lists, archives = BUILD / "apt" / "lists", BUILD / "apt" / "archives"
    folders = {"State::Lists": lists, "Cache": lists.parent, "Cache::Archives": archives}
    apt = ["apt-get", "-qq", "-oDebug::NoLocking=1", *(f"-oDir::{key}={to}" for key, to in folders.items())]
    for folder in (lists / "partial", archives / "partial", UNPACKED, LAUNCHERS):
        folder.mkdir(parents=True, exist_ok=True)
    if not any(lists.glob("*Packages*")):
        _run(*apt, "update")
    _run(*apt, "install", "--yes", "--reinstall", "--download-only", "--no-install-recommends", package)
    for archive in archives.glob("*.deb"):
        _run("dpkg-deb", "--extract", archive, UNPACKED)
        archive.unlink()
    for name in (name for name, each in PROGRAMS.items() if each.debian == package):
        # Debian's /usr/bin/chromium-headless-shell is a script that knows only the installed browser.
        places = (f"usr/lib/chromium/{name}", f"usr/lib/postgresql/*/bin/{name}", f"usr/bin/{name}")
        for program in [each for place in places for each in UNPACKED.glob(place)][:1]:
            for each in program.parent.iterdir() if name == "initdb" else [program]:
                _write_launcher(each)


def _write_launcher(program):
    libraries = {str(each.parent) for each in UNPACKED.glob("**/*-linux-gnu/**/lib*.so*")}
    launcher = LAUNCHERS / program.name
    launcher.write_text(
        f"#!/bin/sh\nLD_LIBRARY_PATH={shlex.quote(':'.join(sorted(libraries)))} "
        f'exec {shlex.quote(str(program))} "$@"\n'
    )
    launcher.chmod(0o755)


def _install_from_conda_forge(package):
    verb = "install" if (CONDA / "conda-meta").exists() else "create"
    _run("micromamba", verb, "-q", "-y", "-p", CONDA, "--override-channels", "-c", "conda-forge", package)


def fetch(large=False):
    sources = [
        ("debian", "apt-get", _unpack_from_debian),
        ("conda_forge", "micromamba", _install_from_conda_forge),
    ]
    for source, tool, get in sources:
        for name, package in _missing(source, large).items() if shutil.which(tool) else ():
            if find(name):  # it came with another
                continue
            print(f"Fetching {name} into build/", flush=True)
            try:
                get(package)
            except (OSError, subprocess.SubprocessError) as error:
                reason = (getattr(error, "stderr", None) or str(error).encode()).decode(errors="replace")
                print(f"  {tool} could not: {reason.strip().rpartition(chr(10))[2]}")
                if isinstance(error, subprocess.TimeoutExpired):
                    break


def skipped_line(count, names):
    debian = sorted({PROGRAMS[name].debian for name in names} - {""})
    conda_forge = sorted(PROGRAMS[name].conda_forge for name in names if not PROGRAMS[name].debian)
    steps = [f"`sudo apt-get install {' '.join(debian)}` on Debian"] if debian else []
    steps += [f"micromamba, which can fetch {' and '.join(conda_forge)}"] if conda_forge else []
    return (
        f"{count} tests were skipped for lack of a working {', '.join(sorted(names))}. "
        f"To run them, install these (with {', and '.join(steps)}), then `make test` again."
    )


if __name__ == "__main__":
    if "--debian" in sys.argv:
        print(*sorted(set(_missing("debian").values())))
    else:
        fetch(large="--real" in sys.argv)
