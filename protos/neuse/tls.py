"""Reading certificate files. gRPC would accept bad ones, and then fail every handshake without saying why."""

from __future__ import annotations

import ssl
from pathlib import Path

from neuse.errors import NotConfigured


def read_authorities(path: Path, setting: str) -> bytes:
    content = _read(path, setting)
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(path)
    except ssl.SSLError:
        raise NotConfigured(f"{setting} names {path}, which holds no PEM certificate.") from None
    return content


def read_system_authorities() -> bytes | None:
    """None leaves gRPC to use the public authorities that it ships."""
    bundle = ssl.get_default_verify_paths().cafile
    return Path(bundle).read_bytes() if bundle else None


def read_identity(cert: Path | None, key: Path | None) -> tuple[bytes, bytes]:
    """Return the private key and its certificate chain."""
    if cert is None or key is None:
        raise NotConfigured("Set both NEUSE_TLS_CERT and NEUSE_TLS_KEY.")
    identity = _read(key, "NEUSE_TLS_KEY"), _read(cert, "NEUSE_TLS_CERT")
    try:
        # With no password given, OpenSSL would ask for one on the terminal.
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(cert, key, password="")
    except ssl.SSLError:
        raise NotConfigured(
            f"NEUSE_TLS_CERT ({cert}) and NEUSE_TLS_KEY ({key}) are not a PEM certificate and its unencrypted key."
        ) from None
    return identity


def _read(path: Path, setting: str) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise NotConfigured(f"Cannot read {path}, which {setting} names: {error.strerror}.") from None
