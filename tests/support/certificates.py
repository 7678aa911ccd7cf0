"""Certificates for servers that tests start."""

from __future__ import annotations

from pathlib import Path

from .commands import run


def self_signed(directory: Path, address: str = "127.0.0.1") -> tuple[Path, Path]:
    """Return the certificate, for clients to trust, and a file with its key too, for the server."""
    public, key, both = (directory / f"{address}.{suffix}" for suffix in ("crt", "key", "pem"))
    options = [
        "req",
        "-x509",
        "-noenc",
        "-days",
        "2",
        "-newkey",
        "ec",
        "-pkeyopt",
        "ec_paramgen_curve:P-256",
        "-subj",
        "/CN=test",
    ]
    run("openssl", *options, "-addext", f"subjectAltName=IP:{address}", "-out", public, "-keyout", key)
    both.write_text(public.read_text() + key.read_text())
    return public, both
