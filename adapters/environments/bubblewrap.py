"""The command line that builds a sandbox. Blocks, since it looks at the files that it mounts."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from adapters.environments.settings import EnvironmentSettings
from adapters.environments.tools.reach import KERNEL

STARTED = "sandbox-started\n"
"""Printed from inside, which tells bubblewrap's own failure from the command's."""

PATH = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin"
ATTACHMENTS = "/attachments"
_FILE_KIB = 1024 * 1024
_SCRATCH_BYTES = 128 << 20

# Not all of /etc, which holds other programs' passwords and keys.
_SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"),
    *("/etc/alternatives", "/etc/ld.so.cache", "/etc/localtime", "/etc/os-release"),
    *("/etc/passwd", "/etc/group", "/etc/nsswitch.conf"),
)
_FOR_NETWORK = (
    *("/etc/hosts", "/etc/resolv.conf", "/etc/services", "/etc/protocols"),
    *("/etc/ssl/certs", "/etc/pki/tls/certs", "/etc/pki/ca-trust"),
)
_ISOLATION = (
    *("--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"),
    *("--die-with-parent", "--new-session", "--hostname", "sandbox", "--proc", "/proc", "--dev", "/dev"),
    *("--size", str(_SCRATCH_BYTES), "--tmpfs", "/tmp", "--size", str(_SCRATCH_BYTES), "--tmpfs", "/dev/shm"),
)


def command(
    settings: EnvironmentSettings,
    home: Path,
    private_paths: Sequence[Path],
    words: Sequence[str],
    attachments: Path | None = None,
) -> list[str]:
    """Paths are the same inside and outside, so that commands and file tools agree on them."""
    private = [_real(path) for path in private_paths]
    named = [*map(Path, _SYSTEM), *map(Path, _FOR_NETWORK if settings.network else ()), *settings.read_paths]
    shown = {
        path: real
        for path in named
        if os.path.exists(real := _real(path)) and not _within(real, [*private, *KERNEL])
    }
    mounted = _outermost(list(shown.values()))
    hidden = _outermost([path for path in private if os.path.exists(path) and _within(path, mounted)])
    arguments = ["bwrap", *_ISOLATION, *(["--share-net"] if settings.network else [])]
    for path in mounted:
        arguments += ["--ro-bind", str(path), str(path)]
    for path in _outermost([path for path in shown if not _within(path, mounted)]):
        arguments += ["--symlink", str(shown[path]), str(path)]
    arguments += _hide(hidden)
    arguments += ["--bind", str(home), str(home), "--chdir", str(home)]
    arguments += ["--ro-bind", str(attachments), ATTACHMENTS] if attachments else []
    for path in (*filter(os.path.isdir, hidden), Path("/dev"), Path("/")):  # each would be unbounded memory
        arguments += ["--remount-ro", str(path)]
    limits = f"ulimit -c 0 -d {settings.memory_mb * 1024} -f {_FILE_KIB}"
    script = f"{limits} && printf '{STARTED}' && exec -- \"$@\""
    return [*arguments, "--", "bash", "--norc", "-c", script, "sandbox", *words]


def _hide(paths: Sequence[Path]) -> Iterator[str]:
    for path in paths:
        yield from ("--tmpfs", str(path)) if path.is_dir() else ("--ro-bind", os.devnull, str(path))


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _within(path: Path, folders: Sequence[Path]) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)


def _outermost(paths: Sequence[Path]) -> list[Path]:
    return sorted({path for path in paths if not any(parent in paths for parent in path.parents)})
