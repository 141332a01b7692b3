"""One spelling for every way to write the address of a git remote."""

import contextlib
import re
from fnmatch import fnmatch
from pathlib import Path
from urllib.parse import unquote

from magic_context import textfile
from magic_context.errors import UserError

_URL = re.compile(r"(?P<scheme>[\w+.-]+)://(?:[^/]*@)?(?P<host>\[[^\]]*\]|[^/:]*)(?::\d*)?(?P<path>[^?#]*)")
_SCP = re.compile(r"(?:[^/:]*@)?(?P<host>\[[^\]]*\]|[^/:]+):(?P<path>.*)")
# Services whose addresses for ssh and for the web differ in more than the scheme.
_SAME_SERVICE = (
    (r"^(?:www|ssh|altssh)\.", ""),
    (r"^(?:dev\.azure|vs-ssh\.visualstudio)\.com/v3/", "dev.azure.com/"),
    (r"^([^./]+)\.visualstudio\.com/(?:defaultcollection/)?", r"dev.azure.com/\1/"),
    (r"/_git/", "/"),
    (r"^([^/]+)/scm/(?=[^/]+/[^/]+$)", r"\1/"),  # Bitbucket Server
)


def _behind_alias(host: str) -> str:
    """People with two accounts on one service give it a second name in their ssh config."""
    applies = False
    with contextlib.suppress(UserError):
        config = textfile.read_text(Path.home() / ".ssh" / "config")
        for keyword, value in re.findall(r"(?m)^\s*(host|match|hostname)[ \t=]+(.+)", config.lower()):
            if keyword != "hostname":
                applies = keyword == "host" and any(fnmatch(host, pattern) for pattern in value.split())
            elif applies:
                return str(value.split()[0].replace("%h", host))
    return host


def address(url: str) -> str | Path:
    """A server's host and path, with no login, port or `.git`. A Path if the remote is on this machine."""
    url = re.sub(r"^\w+::", "", url)  # the name of a helper program
    found = _URL.match(url) or _SCP.match(url)
    if not found:
        return Path(url)
    scheme, host = found.groupdict().get("scheme", "ssh").lower(), found["host"].lower()
    if scheme == "file":
        return Path(unquote(found["path"]))
    host = _behind_alias(host) if "ssh" in scheme else host
    plain = re.sub("/+", "/", f"{host}/{unquote(found['path']).lower()}").replace("/~/", "/")
    plain = plain.rstrip("/").removesuffix(".git").rstrip("/")
    for pattern, replacement in _SAME_SERVICE:
        plain = re.sub(pattern, replacement, plain)
    return plain
