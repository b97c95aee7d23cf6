"""How each end proves that it holds the pairing secret. Nothing here depends on the date."""

import hmac
import secrets
from datetime import UTC, datetime

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

SERVER_NAME = "gazeedge-device"
_NONCE_BYTES = 16


class Credentials:
    """All derived from the secret, so both ends compute the same certificate and the code stays short."""

    def __init__(self, secret: bytes) -> None:
        self._secret = secret
        self.login_proof = self._derive(b"login")
        self.device_key = Ed25519PrivateKey.from_private_bytes(self._derive(b"device key"))
        name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, SERVER_NAME)])
        self.certificate = (
            x509.CertificateBuilder()
            .subject_name(name)
            .issuer_name(name)
            .public_key(self.device_key.public_key())
            .serial_number(1)
            .not_valid_before(datetime(1960, 1, 1, tzinfo=UTC))
            .not_valid_after(datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC))  # RFC 5280's "never expires"
            .add_extension(x509.SubjectAlternativeName([x509.DNSName(SERVER_NAME)]), critical=False)
            .sign(self.device_key, None)
        )

    def new_token(self) -> bytes:
        """For a connection's first packet. The device ignores one without it, so strangers get no handshake."""
        return self._token(secrets.token_bytes(_NONCE_BYTES))

    def accepts_token(self, token: bytes) -> bool:
        return hmac.compare_digest(token, self._token(token[:_NONCE_BYTES]))

    def accepts_login(self, proof: bytes) -> bool:
        return hmac.compare_digest(proof, self.login_proof)

    def _token(self, nonce: bytes) -> bytes:
        return nonce + self._derive(b"token " + nonce)

    def _derive(self, purpose: bytes) -> bytes:
        return hmac.digest(self._secret, b"gazeedge " + purpose, "sha256")
