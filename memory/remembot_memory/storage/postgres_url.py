"""A PostgreSQL URL: its default for TLS, and its form for PostgreSQL's own tools."""

import os
from ipaddress import ip_address
from urllib.parse import parse_qsl, quote, unquote, urlencode

ENCRYPTING = ("require", "verify-ca", "verify-full")
# The driver takes any other option for a setting of the server's, such as search_path. The tools refuse those.
LIBPQ_OPTIONS = frozenset(
    {"host", "port", "dbname", "user", "passfile", "service", "options", "target_session_attrs", "krbsrvname", "gsslib"}
    | {"sslmode", "sslcert", "sslkey", "sslrootcert", "sslcrl", "sslnegotiation"}
    | {"ssl_min_protocol_version", "ssl_max_protocol_version"}
)


def with_tls(address: str) -> str:
    """`address` is the URL after its scheme. The usual default falls back to plain text when TLS is refused."""
    base, _, query = address.partition("?")
    options = dict(parse_qsl(query))
    hosts = base.partition("/")[0].rpartition("@")[2] or options.get("host") or os.environ.get("PGHOST", "")
    if options.keys() & {"sslmode", "service"} or all(map(_is_local, hosts.split(","))):
        return address
    mode = stricter if (stricter := os.environ.get("PGSSLMODE")) in ENCRYPTING else ENCRYPTING[0]
    return f"{base}?{query}{'&' if query else ''}sslmode={mode}"


def for_libpq(url: str) -> tuple[str, str]:
    """The URL without its password, and the password."""
    base, _, query = with_tls(url.partition("://")[2]).partition("?")
    server, slash, name = base.partition("/")
    login, at, hosts = server.rpartition("@")
    user, _, password = login.partition(":")
    options = dict(parse_qsl(query))
    known = {option: value for option, value in options.items() if option in LIBPQ_OPTIONS}
    if "database" in options:
        known["dbname"] = options["database"]
    rest = f"?{urlencode(known, quote_via=quote)}" if known else ""
    return f"postgresql://{user}{at}{hosts}{slash}{name}{rest}", unquote(password) or options.get("password", "")


def _is_local(host: str) -> bool:
    host = unquote(host)
    name = host[1:].partition("]")[0] if host.startswith("[") else host if "::" in host else host.partition(":")[0]
    try:
        return ip_address(name).is_loopback
    except ValueError:
        return name.lower() in ("", "localhost") or name.startswith("/")
