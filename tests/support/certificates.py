"""This module makes real certificates, with OpenSSL."""

import subprocess
from pathlib import Path

P256 = "ec -pkeyopt ec_paramgen_curve:prime256v1"


def certificate(folder, name="server", *, key=P256, days=30, names="IP:127.0.0.1", signed_by=None):
    """This function returns a certificate's file and its key's. It is self-signed, or `signed_by` another such pair."""
    paths = Path(folder, f"{name}.pem"), Path(folder, f"{name}.key")
    command = f"openssl req -x509 -newkey {key} -nodes -days {days} -subj /CN={name} -addext subjectAltName={names}"
    signer = ["-CA", signed_by[0], "-CAkey", signed_by[1]] if signed_by else []
    subprocess.run([*command.split(), *signer, "-out", paths[0], "-keyout", paths[1]], capture_output=True, check=True)
    if signed_by:
        paths[0].write_text(paths[0].read_text() + signed_by[0].read_text())
    return paths
