"""Hosted providers are reached over TLS."""

import ipaddress
import ssl
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from support.command import read, run
from support.fake_provider import FakeProvider, Response
from support.suites import corpus_flags, numbered_cases


def write_certificate(path):
    key = ec.generate_private_key(ec.SECP256R1())
    name, now = x509.Name.from_rfc4514_string("CN=loopback"), datetime.now(UTC)
    addresses = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    validity = {"not_valid_before": now - timedelta(1), "not_valid_after": now + timedelta(1)}
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, **validity)
        .add_extension(addresses, critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    path.write_bytes(certificate.public_bytes(pem) + private)


@pytest.fixture
def secure(scratch):
    write_certificate(Path("server.pem"))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("server.pem")
    with FakeProvider(tls=context) as provider:
        yield provider


def drip(connection):
    connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 100000\r\n\r\n")
    for _ in range(3000):
        connection.sendall(b" ")
        time.sleep(0.02)


def test_a_drip_is_cut_on_a_kept_connection_and_the_run_goes_on(secure, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", "server.pem")
    secure.script = lambda seen: Response(take_over=drip) if seen.number == 2 else 0.5
    run(secure, *corpus_flags(numbered_cases(3)), "--timeout", 2)
    assert [record["error_kind"] for record in read()["records"]] == [None, "timeout", None]


def test_an_untrusted_certificate_never_gets_the_key_and_the_advice_works(secure, monkeypatch):
    result = run(secure)
    assert (result.exit_code, secure.requests, read()["http_attempts"]) == (3, [], 1)
    assert read()["stop_reason"] == "untrusted_certificate" and "SSL_CERT_FILE" in result.stderr
    monkeypatch.setenv("SSL_CERT_FILE", "server.pem")
    assert run(secure, output="again.json").exit_code == 0


def test_a_missing_bundle_of_certificates_is_refused(secure, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", "missing.pem")
    result = run(secure)
    assert result.exit_code == 2 and "SSL_CERT_FILE" in result.stderr
