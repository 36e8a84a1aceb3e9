# SPDX-License-Identifier: Apache-2.0
"""A throwaway certificate authority, for servers that run outside Kubernetes."""

import subprocess
from pathlib import Path


class Authority:
    def __init__(self, directory: Path, name: str = "test CA"):
        directory.mkdir(parents=True)
        self.certificate, self._key = directory / "ca.crt", directory / "ca.key"
        self._make(self.certificate, self._key, name)

    @staticmethod
    def _make(certificate: Path, key: Path, name: str, *options: object) -> None:
        command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
                   "-days", 2, "-subj", f"/CN={name}", "-out", certificate, "-keyout", key, *options]
        subprocess.run([str(word) for word in command], check=True, capture_output=True)

    def issue(self, directory: Path, name: str, alternatives: str) -> Path:
        """Fills the directory as a Secret would: ca.crt, tls.crt and tls.key."""
        directory.mkdir(parents=True, exist_ok=True)
        (directory / "ca.crt").write_bytes(self.certificate.read_bytes())
        self._make(directory / "tls.crt", directory / "tls.key", name, "-CA", self.certificate, "-CAkey", self._key,
                   "-addext", "basicConstraints=CA:FALSE", "-addext", f"subjectAltName={alternatives}")
        return directory
