"""Certificates made at test time by openssl, all from one throwaway authority."""

import atexit
import functools
import shutil
import ssl
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

NEW_KEY = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
AUTHORITY_CONFIG = """
[ca]
default_ca = test
[test]
database = index
new_certs_dir = .
rand_serial = yes
unique_subject = no
default_md = sha256
copy_extensions = copy
policy = any
[any]
commonName = supplied
"""


@dataclass(frozen=True)
class Certificate:
    cert: Path
    key: Path

    def server_context(self):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.cert, self.key)
        context.set_alpn_protocols(["h2", "http/1.1"])
        return context


def openssl(folder, *arguments):
    subprocess.run(["openssl", *arguments], cwd=folder, check=True, capture_output=True)


@functools.cache
def authority():
    """The path of the authority's certificate."""
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    (folder / "index").touch()
    (folder / "config").write_text(AUTHORITY_CONFIG)
    files = ["-keyout", "ca.key", "-out", "ca.pem"]
    usage = ["-addext", "keyUsage=keyCertSign"]
    openssl(folder, "req", "-x509", *NEW_KEY, *files, *usage, "-subj", "/CN=Test authority")
    return folder / "ca.pem"


@functools.cache
def certificate(names="IP:127.0.0.1,DNS:localhost", expired=False):
    folder = authority().parent
    stem = Path(tempfile.mkdtemp(dir=folder))
    made = Certificate(stem / "cert.pem", stem / "key.pem")
    subject = ["-subj", "/CN=Test server", "-addext", f"subjectAltName={names}"]
    openssl(folder, "req", *NEW_KEY, "-keyout", made.key, "-out", "request", *subject)
    signer = ["-config", "config", "-cert", "ca.pem", "-keyfile", "ca.key"]
    end = ["-enddate", "20200201000000Z"] if expired else ["-days", "2"]
    dates = ["-startdate", "20200101000000Z", *end]
    openssl(folder, "ca", "-batch", "-notext", *signer, *dates, "-in", "request", "-out", made.cert)
    return made
